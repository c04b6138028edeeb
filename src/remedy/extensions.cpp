// An extension that is built for another framework or CUDA follows the framework, since much else
// is built on that.

#include "judge/wheel_fixes.hpp"
#include "remedy/move.hpp"
#include "remedy/prescription.hpp"

#include <algorithm>

namespace cuenv {
namespace {

std::optional<Fix> by_following(const Evidence& evidence, const GpuPackage& package,
                                const Framework& framework)
{
  if (twin_of(package.package.name, framework.cuda[0]) != package.package.name) {
    return by_taking_twin(evidence, package.package, framework.cuda[0]);
  }
  if (std::ranges::count(listed_companions(evidence), &package) == 0) {
    return std::nullopt;
  }
  const std::optional<PackageBuild> release =
      choose_companion(evidence, package.entry.name, build_as_installed(evidence, framework), true);
  return release ? std::optional(by_replacing_companion(evidence, *release)) : std::nullopt;
}

} // namespace

const GpuPackage* misfit_extension(const Evidence& evidence, const Finding& finding)
{
  const GpuPackage* package = evidence.package_named(finding.package);
  const Framework* framework = package ? evidence.framework_named(package->framework) : nullptr;
  const ByHand* step = finding.fix.first<ByHand>();
  const bool is_misfit = framework && framework->cuda && !package->is_part_of_framework
                         && !package->is_from_conda && package->stale_modules.empty()
                         && finding.cause == Cause{Cause::Kind::build, package->module()}
                         && finding.code != Code::unsupported_gpu
                         && !(step && step->reason == Manual::shell);
  return is_misfit ? package : nullptr;
}

void prescribe_for_extensions(const Evidence& evidence, const Faults& faults)
{
  for (Finding* finding : faults) {
    if (const GpuPackage* package = misfit_extension(evidence, *finding)) {
      finding->fix = by_following(evidence, *package, *evidence.framework_named(package->framework))
                         .value_or(finding->fix);
    }
  }
}

} // namespace cuenv
