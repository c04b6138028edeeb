// framework-mismatch

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "judge/blame.hpp"
#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

void report(const Evidence& evidence, const Framework& framework, const std::string& message,
            const Fix& fix, const Cause& cause, Findings& findings)
{
  findings.push_back(in_package(evidence, Role::of(framework),
                                {Code::framework_mismatch, Severity::error, message, fix, cause}));
}

void check_python(const Evidence& evidence, const Framework& framework, Findings& findings)
{
  if (!framework.stale_module.empty()) {
    report(
        evidence, framework,
        sformat("{} was built for another version of Python: its module is {}",
                framework.describe(), framework.stale_module),
        framework.distribution
            ? by_reinstalling(evidence, *framework.distribution)
            : Fix::by_hand(Manual::build, sformat("install {} for this Python", framework.title)),
        {Cause::Kind::build, framework.name}, findings);
  }
}

void check_pin(const Evidence& evidence, const Framework& framework, Findings& findings)
{
  const Profile& profile = evidence.profile;
  const auto mismatch = [&](const std::string& built_for, const std::string& pinned,
                            const Fix& in_profile) {
    // One who names a built-in profile means its pin.
    const Fix fix =
        profile.file.empty() ? Fix::by_hand(Manual::shell, "use the profile auto") : in_profile;
    report(evidence, framework,
           sformat("{} at {} is built for {}, but profile {} pins {}", framework.describe(),
                   framework.directory, built_for, profile.name, pinned),
           fix.noting("or install another build of " + framework.title),
           {Cause::Kind::build, framework.name}, findings);
  };
  if (contradicts_cuda_pin(evidence, framework)) {
    const std::string series = series_of(framework.cuda).text();
    const bool is_pin_free =
        profile.cuda_root.empty() && can_be_had(evidence, series_of(framework.cuda));
    mismatch("CUDA " + framework.cuda.text(),
             evidence.toolchain() ? evidence.toolchain()->cuda.describe()
                                  : evidence.selection.pin.describe(),
             is_pin_free
                 ? by_pinning(evidence, framework.cuda, framework.cudnn, false)
                 : Fix::by_hand(Manual::project,
                                sformat("set cuda_root to an installation of CUDA {}", series)));
  } else if (contradicts_cudnn_pin(evidence, framework)) {
    mismatch("cuDNN " + framework.cudnn.text(), "cuDNN " + profile.cudnn->text(),
             by_pinning(evidence, framework.cuda, framework.cudnn, false));
  }
}

Fix by_upgrading_cudnn(const Evidence& evidence, const Framework& framework,
                       const Role& first_loader, const Object& cudnn)
{
  const std::string range = cudnn_range(evidence.machine, framework.cudnn);
  if (const Framework* first = framework_of(evidence, first_loader); first && first != &framework) {
    return Fix::by_hand(Manual::project, sformat("{} loads it first: import {} before it",
                                                 first->title, framework.name))
        .noting("or install one cuDNN that suits both");
  }
  if (has(cudnn.real_path, "/nvidia/cudnn/")) {
    return by_installing(evidence, {wheel_name("cudnn", framework.cuda[0]) + range});
  }
  if (const CondaEnvironment* conda = conda_holding(evidence, cudnn.real_path)) {
    return by_changing(*conda, {.install = {"cudnn" + range}});
  }
  return by_pinning_cudnn(evidence, range);
}

// The version that a framework is told is that of the sub-library which answers for cuDNN.
void check_loaded_cudnn(const Evidence& evidence, const Simulation& simulation,
                        const Framework& framework, Findings& findings)
{
  const int major = framework.cudnn[0];
  const char* stem = major == 8 ? "libcudnn_ops_infer" : "libcudnn_graph";
  const std::vector<const Object*> objects = simulation.objects();
  const auto found = std::ranges::find(
      objects, sformat("{}.so.{}", major < 8 ? "libcudnn" : stem, major), &Object::soname);
  const bool is_its_process = std::ranges::any_of(
      simulation.roles, [&](const Role& role) { return role.framework == framework.name; });
  if (found == objects.end() || !is_its_process) {
    return;
  }
  const Object& object = **found;
  const Version& loaded = evidence.library(object).release;
  if (loaded && loaded.first(2) < framework.cudnn.first(2)) {
    report(
        evidence, framework,
        sformat("{} is built for cuDNN {} and refuses an older one, but would get {} from {}, {}",
                framework.describe(), framework.cudnn.text(), loaded.text(), object.real_path,
                route_of(simulation, object)),
        by_upgrading_cudnn(evidence, framework, simulation.role_of(object), object),
        cause_in(evidence, object.real_path), findings);
  }
}

// A name without a version, such as libcudnn.so, is answered by whichever release comes first.
void check_plain_names(const Evidence& evidence, const Simulation& simulation, Findings& findings)
{
  for (const Request* request : simulation.requests()) {
    const Role& role = simulation.role_of(*request);
    const Framework* framework = framework_of(evidence, role);
    if (!framework || role.need == Need::optional || request->object == k_no_index
        || !request->is_dlopen || !request->name.ends_with(".so") || !is_pinned(request->name)) {
      continue;
    }
    const Object& object = simulation.object_at(request->object);
    const Version wanted =
        is_cudnn(request->name)
            ? framework->cudnn.first(1)
            : version_suffix(soname_in(library_stem(request->name), framework->cuda));
    const Version found = version_suffix(object.soname);
    if (wanted && found && !found.starts_with(wanted)) {
      findings.push_back(
          in_package(evidence, role,
                     {.code = Code::framework_mismatch,
                      .severity = severity_of(role),
                      .message = sformat("{} is built for {}, but its {} would load as {}, {}",
                                         framework->describe(), framework->built_for(),
                                         base_name(request->name), object.real_path,
                                         route_of(simulation, object)),
                      .fix = under_cuenv(evidence, by_installing_toolchain(evidence)),
                      .cause = misfit_of(evidence, role).value_or(Cause{Cause::Kind::toolchain}),
                      .is_symptom = true}));
    }
  }
}

} // namespace

void check_framework_builds(const Evidence& evidence, Findings& findings)
{
  for (const Simulation& simulation : evidence.simulations) {
    check_plain_names(evidence, simulation, findings);
  }
  for (const Framework& framework : evidence.frameworks) {
    check_python(evidence, framework, findings);
    check_pin(evidence, framework, findings);
    if (framework.is_gpu_build) {
      for (const Simulation& simulation : evidence.simulations) {
        check_loaded_cudnn(evidence, simulation, framework, findings);
      }
    }
  }
}

} // namespace cuenv
