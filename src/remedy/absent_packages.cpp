// A package that the command imports is installed, unless there is a sign that the command was
// meant for another environment.

#include "judge/wheel_fixes.hpp"
#include "remedy/move.hpp"
#include "remedy/prescription.hpp"

#include <algorithm>

namespace cuenv {
namespace {

std::optional<Fix> by_adding(const Evidence& evidence, const AbsentPackage& absent)
{
  const Strings distributions = entry_for(evidence, absent.name, {}).distributions;
  const auto is_its = [&](const Requirement& each) {
    return matches_any(each.name(), distributions);
  };
  const std::vector<Dependency>& demands = evidence.supplies.requirements;
  const auto demand = std::ranges::find_if(
      demands, [&](const Dependency& each) { return !each.is_extra && is_its(each.requirement); });
  // A profile is for one release of its framework, which is not to be guessed at.
  if (contains(evidence.profile.frameworks, absent.name) && demand == demands.end()
      && std::ranges::none_of(evidence.profile.requirements, is_its)) {
    return std::nullopt;
  }
  const Framework* torch = evidence.framework_named("torch");
  if (absent.is_framework) {
    if (const auto build =
            choose_build(evidence, {.framework = absent.name, .cuda = cuda_pinned(evidence)})) {
      return by_moving(evidence, absent.name, *build);
    }
  } else if (torch && torch->cuda) {
    if (const auto build =
            choose_companion(evidence, absent.name, build_as_installed(evidence, *torch), false)) {
      return by_replacing_companion(evidence, *build);
    }
  }
  return demand == demands.end()
             ? std::nullopt
             : std::optional(by_installing(evidence, {demand->requirement.text()}));
}

} // namespace

void prescribe_for_absent_packages(const Evidence& evidence, const Faults& faults)
{
  for (const AbsentPackage& absent : evidence.absent_packages) {
    if (!evidence.supplies.is_environment || absent.may_be_found
        || !absent.local_environment.empty()) {
      continue;
    }
    for (Finding* finding : faults) {
      if (const std::optional<Fix> fix = finding->cause == Cause{Cause::Kind::absence, absent.name}
                                             ? by_adding(evidence, absent)
                                             : std::nullopt) {
        finding->fix = fix->noting("if the project has another environment, activate that instead");
      }
    }
  }
}

} // namespace cuenv
