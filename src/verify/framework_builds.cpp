// framework-mismatch

#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

#include <algorithm>

namespace cuenv {
namespace {

void report(const Facts& facts, const Framework& framework, const std::string& message,
            const Fix& fix, const Cause& cause, Findings& findings)
{
  findings.push_back(in_package(facts, Role::of(framework),
                                {Code::framework_mismatch, Severity::error, message, fix, cause}));
}

void check_python(const Facts& facts, const Framework& framework, Findings& findings)
{
  if (!framework.stale_module.empty()) {
    report(facts, framework,
           sformat("{} was built for another version of Python: its module is {}",
                   framework.describe(), framework.stale_module),
           Fix::by_running(pip_install(facts, {"--force-reinstall", framework.gpu_package})),
           {Cause::Kind::build, framework.name}, findings);
  }
}

void check_pin(const Facts& facts, const Framework& framework, Findings& findings)
{
  const Profile& profile = facts.profile;
  const auto mismatch = [&](const std::string& built_for, const std::string& pinned,
                            const Fix& fix) {
    report(facts, framework,
           sformat("{} at {} is built for {}, but profile {} pins {}", framework.describe(),
                   framework.directory, built_for, profile.name, pinned),
           fix.noting(sformat("or use the profile auto, or another build of {}", framework.title)),
           {Cause::Kind::build, framework.name}, findings);
  };
  if (contradicts_cuda_pin(facts, framework)) {
    const std::string series = series_of(framework.cuda).text();
    mismatch("CUDA " + framework.cuda.text(),
             facts.toolchain() ? facts.toolchain()->cuda->describe() : facts.pin.describe(),
             profile.cuda_root.empty()
                 ? Fix::by_setting("cuda", series)
                 : Fix::by_hand(sformat("set cuda_root to an installation of CUDA {}", series)));
  } else if (contradicts_cudnn_pin(facts, framework)) {
    mismatch("cuDNN " + framework.cudnn.text(), "cuDNN " + profile.cudnn->text(),
             Fix::by_setting("cudnn", framework.cudnn.first(1).text()));
  }
}

Fix by_upgrading_cudnn(const Facts& facts, const Framework& framework, const Role& first_loader,
                       const Object& cudnn)
{
  const std::string range = sformat(">={},<{}", framework.cudnn.text(), framework.cudnn[0] + 1);
  if (const Framework* first = facts.framework_of(first_loader); first && first != &framework) {
    return Fix::by_hand(
               sformat("{} loads it first: import {} before it", first->title, framework.name))
        .noting("or install one cuDNN that suits both");
  }
  if (has(cudnn.real_path, "/nvidia/cudnn/")) {
    return Fix::by_running(pip_install(facts, {wheel_name("cudnn", framework.cuda[0]) + range}));
  }
  return Fix::by_setting("cudnn", range).then(by_installing_toolchain(facts).actions[0]);
}

// The version that a framework is told is that of the sub-library which answers for cuDNN.
void check_loaded_cudnn(const Facts& facts, const Simulation& simulation,
                        const Framework& framework, Findings& findings)
{
  Host& host = *facts.host;
  const int major = framework.cudnn[0];
  const char* stem = major == 8 ? "libcudnn_ops_infer" : "libcudnn_graph";
  const Index index =
      simulation.process.find(sformat("{}.so.{}", major < 8 ? "libcudnn" : stem, major));
  const bool is_its_process = std::ranges::any_of(
      simulation.roles, [&](const Role& role) { return role.framework == framework.name; });
  if (index == k_no_index || !is_its_process) {
    return;
  }
  const Object& object = simulation.process.objects()[index];
  const Version loaded = cudnn_version_of(host, object.real_path);
  if (loaded && loaded.first(2) < framework.cudnn.first(2)) {
    report(
        facts, framework,
        sformat("{} is built for cuDNN {} and refuses an older one, but would get {} from {}, {}",
                framework.describe(), framework.cudnn.text(), loaded.text(), object.real_path,
                route_of(simulation, object)),
        by_upgrading_cudnn(facts, framework, simulation.role_of(object), object),
        cause_in(facts, object.real_path), findings);
  }
}

} // namespace

void check_framework_builds(const Facts& facts, Findings& findings)
{
  for (const Framework& framework : facts.target.frameworks) {
    check_python(facts, framework, findings);
    check_pin(facts, framework, findings);
    if (framework.is_gpu_build) {
      for (const Simulation& simulation : facts.simulations) {
        check_loaded_cudnn(facts, simulation, framework, findings);
      }
    }
  }
}

} // namespace cuenv
