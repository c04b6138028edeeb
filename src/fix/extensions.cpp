// An extension that is built for another framework or CUDA follows the framework, since much else
// is built on that.

#include "fix/findings.hpp"
#include "fix/move.hpp"
#include "fix/wheel_fixes.hpp"

namespace cuenv {
namespace {

std::optional<Fix> by_following(const FixContext& context, const GpuPackage& package,
                                const Framework& framework)
{
  if (twin_of(package.package.name, framework.cuda[0]) != package.package.name) {
    return by_taking_twin(context, package.package, framework.cuda[0]);
  }
  if (std::ranges::count(listed_companions(context), &package) == 0) {
    return std::nullopt;
  }
  const std::optional<PackageBuild> release =
      choose_companion(context, package.entry.name, build_as_installed(context, framework), true);
  return release ? std::optional(by_replacing_companion(context, *release)) : std::nullopt;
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

void revise_for_extensions(const FixContext& context, const ToMend& findings)
{
  for (Finding* finding : findings) {
    if (const GpuPackage* package = misfit_extension(context.evidence, *finding)) {
      finding->fix =
          by_following(context, *package, *context.evidence.framework_named(package->framework))
              .value_or(finding->fix);
    }
  }
}

} // namespace cuenv
