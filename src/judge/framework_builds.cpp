// framework-mismatch

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

void report(const Evidence& evidence, const Framework& framework, const std::string& message,
            const Detail& detail, const Cause& cause, Faults& faults)
{
  faults.push_back(in_package(evidence, Role::of(framework),
                              {Code::framework_mismatch, Severity::error, message, detail, cause}));
}

void check_python(const Evidence& evidence, const Framework& framework, Faults& faults)
{
  if (!framework.stale_module.empty()) {
    report(evidence, framework,
           sformat("{} was built for another version of Python: its module is {}",
                   framework.describe(), framework.stale_module),
           PackageFault{PackageFault::for_other_python, framework.name},
           {Cause::Kind::build, framework.name}, faults);
  }
}

void check_pin(const Evidence& evidence, const Framework& framework, Faults& faults)
{
  const Profile& profile = evidence.profile;
  const auto mismatch = [&](const std::string& built_for, const std::string& pinned) {
    report(evidence, framework,
           sformat("{} at {} is built for {}, but profile {} pins {}", framework.describe(),
                   framework.directory, built_for, profile.name, pinned),
           PackageFault{PackageFault::off_the_pin, framework.name},
           {Cause::Kind::build, framework.name}, faults);
  };
  if (contradicts_cuda_pin(evidence, framework)) {
    mismatch("CUDA " + framework.cuda.text(), evidence.toolchain()
                                                  ? evidence.toolchain()->cuda.describe()
                                                  : evidence.selection.pin.describe());
  } else if (contradicts_cudnn_pin(evidence, framework)) {
    mismatch("cuDNN " + framework.cudnn.text(), "cuDNN " + profile.cudnn->text());
  }
}

// The version that a framework is told is that of the sub-library which answers for cuDNN.
void check_loaded_cudnn(const Evidence& evidence, const Simulation& simulation,
                        const Framework& framework, Faults& faults)
{
  const int major = framework.cudnn[0];
  const char* stem = major == 8 ? "libcudnn_ops_infer" : "libcudnn_graph";
  const std::vector<const Object*> objects = simulation.objects();
  const auto* found =
      find_by(objects, &Object::soname, sformat("{}.so.{}", major < 8 ? "libcudnn" : stem, major));
  if (!found || !find_by(simulation.roles, &Role::framework, framework.name)) {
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
        WrongLibrary{WrongLibrary::cudnn_too_old, framework.name,
                     evidence.file_of(simulation, object)},
        cause_in(evidence, object.real_path), faults);
  }
}

// A name without a version, such as libcudnn.so, is answered by whichever release comes first.
void check_plain_names(const Evidence& evidence, Faults& faults)
{
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    const Framework* framework = framework_of(evidence, role);
    if (!framework || role.need == Need::optional || !object || !request.is_dlopen
        || !request.name.ends_with(".so") || !is_pinned(request.name)) {
      continue;
    }
    const Version wanted =
        is_cudnn(request.name)
            ? framework->cudnn.first(1)
            : version_suffix(soname_in(library_stem(request.name), framework->cuda));
    const Version found = version_suffix(object->soname);
    if (wanted && found && !found.starts_with(wanted)) {
      faults.push_back(
          in_package(evidence, role,
                     {.code = Code::framework_mismatch,
                      .severity = severity_of(role),
                      .message = sformat("{} is built for {}, but its {} would load as {}, {}",
                                         framework->describe(), framework->built_for(),
                                         base_name(request.name), object->real_path,
                                         route_of(simulation, *object)),
                      .detail = WrongLibrary{WrongLibrary::by_plain_name},
                      .cause = misfit_of(evidence, role).value_or(Cause{Cause::Kind::toolchain}),
                      .is_symptom = true}));
    }
  }
}

} // namespace

void check_framework_builds(const Evidence& evidence, Faults& faults)
{
  check_plain_names(evidence, faults);
  for (const Framework& framework : evidence.frameworks) {
    check_python(evidence, framework, faults);
    check_pin(evidence, framework, faults);
    if (framework.is_gpu_build) {
      for (const Simulation& simulation : evidence.simulations) {
        check_loaded_cudnn(evidence, simulation, framework, faults);
      }
    }
  }
}

} // namespace cuenv
