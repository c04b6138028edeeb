// cpu-only-build

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// How sure it is that the command uses a framework which has the GPU.
enum class GpuBuild { none, installed, perhaps_imported, reached };

GpuBuild best_gpu_build(const Evidence& evidence)
{
  GpuBuild best = GpuBuild::none;
  for (const Framework& framework : evidence.frameworks) {
    if (!framework.is_gpu_build) {
      continue;
    }
    if (reaches(evidence, Role::of(framework))) {
      return GpuBuild::reached;
    }
    best = std::max(best, contains(evidence.imported, framework.name) ? GpuBuild::perhaps_imported
                                                                      : GpuBuild::installed);
  }
  return best;
}

// A CPU build is no fault in itself: it often loads data, or runs a small model, for another
// framework that has the GPU.
Severity weight_of(const Evidence& evidence, const Framework& framework, GpuBuild other)
{
  if (contains(evidence.profile.frameworks, framework.name)) {
    return Severity::error;
  }
  const bool is_reached = reaches(evidence, Role::of(framework));
  if (evidence.profile.gpu == GpuMode::off || other == GpuBuild::reached
      || (other != GpuBuild::none && !is_reached)
      || (other == GpuBuild::perhaps_imported && framework.is_common_on_cpu)) {
    return Severity::note;
  }
  const bool may_be_helper = other == GpuBuild::perhaps_imported
                             || (other == GpuBuild::installed && framework.is_common_on_cpu);
  return evidence.profile.gpu == GpuMode::optional || may_be_helper ? Severity::warning
                                                                    : Severity::error;
}

} // namespace

void check_cpu_builds(const Evidence& evidence, Faults& faults)
{
  const GpuBuild other = best_gpu_build(evidence);
  for (const Framework& framework : evidence.frameworks) {
    if (framework.is_gpu_build) {
      continue;
    }
    const Role role = Role::of(framework);
    faults.push_back(in_package(
        evidence, role,
        {Code::cpu_only_build,
         weight_of(evidence, framework, other),
         sformat("{} at {} is built without CUDA", framework.describe(), framework.directory),
         PackageFault{PackageFault::cpu_build, framework.name},
         {Cause::Kind::build, framework.name}}));
    // It may turn out to be used, or to be a helper, until a GPU build is known to be reached.
    faults.back().depends_on_reach =
        other != GpuBuild::reached && evidence.profile.gpu != GpuMode::off;
  }
}

} // namespace cuenv
