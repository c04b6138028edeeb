// cpu-only-build

#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

namespace cuenv {
namespace {

// A CPU build is no fault in itself: it often loads data, or runs a small model, for another
// framework that has the GPU.
Severity weight_of(const Facts& facts, const Framework& framework)
{
  if (contains(facts.profile.frameworks, framework.name)) {
    return Severity::error;
  }
  bool has_gpu_build = false;
  bool reaches_gpu_build = false;
  for (const Framework& other : facts.target.frameworks) {
    has_gpu_build = has_gpu_build || other.is_gpu_build;
    reaches_gpu_build = reaches_gpu_build
                        || (other.is_gpu_build
                            && (facts.reaches(Role::of(other))
                                || contains(facts.target.imports.modules, other.name)));
  }
  const bool is_helper =
      reaches_gpu_build || (has_gpu_build && !facts.reaches(Role::of(framework)));
  if (is_helper || facts.profile.gpu == GpuMode::off) {
    return Severity::note;
  }
  const bool may_be_helper = has_gpu_build && framework.is_common_on_cpu;
  return facts.profile.gpu == GpuMode::optional || may_be_helper ? Severity::warning
                                                                 : Severity::error;
}

} // namespace

void check_cpu_builds(const Facts& facts, Findings& findings)
{
  for (const Framework& framework : facts.target.frameworks) {
    if (framework.is_gpu_build) {
      continue;
    }
    const Role role = Role::of(framework);
    findings.push_back(in_package(
        facts, role,
        {Code::cpu_only_build,
         weight_of(facts, framework),
         sformat("{} at {} is built without CUDA", framework.describe(), framework.directory),
         Fix::by_running(pip_uninstall(facts, {framework.name == "jax" ? "jaxlib" : role.package}))
             .then(RunCommand{pip_install(facts, {framework.gpu_package})})
             .noting("if it is meant for the CPU, pass `--gpu optional` or add ignore = "
                     "[\"cpu-only-build\"]"),
         {Cause::Kind::build, framework.name}}));
  }
}

} // namespace cuenv
