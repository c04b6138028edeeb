// cpu-only-build

#include "judge/blame.hpp"
#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// Whether the script imports, or may import, a framework that has the GPU.
bool uses_gpu_build(const Evidence& evidence)
{
  return std::ranges::any_of(evidence.frameworks, [&](const Framework& framework) {
    return framework.is_gpu_build
           && (reaches(evidence, Role::of(framework))
               || contains(evidence.imported, framework.name));
  });
}

// A CPU build is no fault in itself: it often loads data, or runs a small model, for another
// framework that has the GPU.
bool is_harmless(const Evidence& evidence, const Framework& framework)
{
  return !contains(evidence.profile.frameworks, framework.name)
         && (evidence.profile.gpu == GpuMode::off || uses_gpu_build(evidence));
}

Severity weight_of(const Evidence& evidence, const Framework& framework)
{
  if (contains(evidence.profile.frameworks, framework.name)) {
    return Severity::error;
  }
  const bool has_gpu_build = std::ranges::any_of(evidence.frameworks, &Framework::is_gpu_build);
  if (is_harmless(evidence, framework)
      || (has_gpu_build && !reaches(evidence, Role::of(framework)))) {
    return Severity::note;
  }
  const bool may_be_helper = has_gpu_build && framework.is_common_on_cpu;
  return evidence.profile.gpu == GpuMode::optional || may_be_helper ? Severity::warning
                                                                    : Severity::error;
}

} // namespace

void check_cpu_builds(const Evidence& evidence, Findings& findings)
{
  for (const Framework& framework : evidence.frameworks) {
    if (framework.is_gpu_build) {
      continue;
    }
    const Role role = Role::of(framework);
    findings.push_back(in_package(
        evidence, role,
        {Code::cpu_only_build,
         weight_of(evidence, framework),
         sformat("{} at {} is built without CUDA", framework.describe(), framework.directory),
         Fix::by_running(
             pip_uninstall(evidence, {framework.name == "jax" ? "jaxlib" : role.package}))
             .then(RunCommand{pip_install(evidence, {framework.gpu_package})})
             .noting("if it is meant for the CPU, pass `--gpu optional` or add ignore = "
                     "[\"cpu-only-build\"]"),
         {Cause::Kind::build, framework.name}}));
    if (is_harmless(evidence, framework)) {
      findings.back().is_unreached = false; // reached or not, it is the same
    }
  }
}

} // namespace cuenv
