// An environment that takes CUDA from NVIDIA's wheels gets the few that it lacks, and not a whole
// toolchain beside them.

#include "catalog/libraries.hpp"
#include "judge/wheel_fixes.hpp"
#include "remedy/prescription.hpp"
#include "remedy/steps.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// Nothing if a library comes in no wheel, or in one that would spoil another package's.
std::optional<Fix> by_getting_missing_libraries(const Evidence& evidence,
                                                const std::string& package)
{
  Steps steps;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      if (!simulation.is_missing(*request) || !is_pinned(request->name)
          || role.need == Need::optional || role.package != package) {
        continue;
      }
      const std::optional<Fix> fix = by_getting_library(evidence, role, base_name(request->name));
      // A wheel that is there is not found for want of the rest.
      const ChangePackages* change = fix ? fix->first<ChangePackages>() : nullptr;
      if (change && change->install.empty()) {
        continue;
      }
      if (!fix || !fix->remark.empty() || !steps.add(*fix)) {
        return std::nullopt;
      }
    }
  }
  return steps.actions().empty() ? std::nullopt : std::optional(Fix{steps.actions()});
}

} // namespace

void prescribe_wheels(const Evidence& evidence, const Faults& faults)
{
  if (evidence.has_users_pin() || evidence.is_ambient || majors_of_wheels(evidence).empty()) {
    return;
  }
  for (Finding* finding : faults) {
    if (finding->fix.first<InstallToolchain>()) {
      finding->fix =
          by_getting_missing_libraries(evidence, finding->package).value_or(finding->fix);
    }
  }
}

} // namespace cuenv
