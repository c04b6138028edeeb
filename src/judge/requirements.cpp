// package-conflict, for the profile's `requires` and `recommends`

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// False if the requirement is broken.
bool check_one(const Evidence& evidence, const Requirement& requirement, Severity severity,
               Faults& faults)
{
  const Package* package = installed_distribution(evidence, requirement.name());
  if (!package) {
    return true;
  }
  const std::string& stated = evidence.stated_versions.at(package->name);
  const std::string version = stated.empty() ? package->version : stated;
  const std::optional<bool> is_met = requirement.admits(version);
  if (stated.empty() || !is_met) {
    faults.push_back({.code = Code::unverified,
                      .severity = Severity::warning,
                      .message = sformat("{} states no readable version to hold against {}",
                                         package->record, requirement.text()),
                      .detail = PackageFault{PackageFault::no_version, package->name},
                      .package = package->name});
  }
  if (is_met == false) {
    faults.push_back(
        {.code = Code::package_conflict,
         .severity = severity,
         .message = sformat("profile {} {} {}, but {} is installed at {}", evidence.profile.name,
                            severity == Severity::error ? "requires" : "recommends",
                            requirement.text(), version, package->record),
         .detail = PackageFault{PackageFault::unmet, requirement.text()},
         .package = package->name});
  }
  return is_met != false;
}

} // namespace

void check_requirements(const Evidence& evidence, Faults& faults)
{
  Strings broken;
  for (const Requirement& requirement : evidence.profile.requirements) {
    if (!check_one(evidence, requirement, Severity::error, faults)) {
      broken.push_back(requirement.name());
    }
  }
  for (const Requirement& requirement : evidence.profile.recommendations) {
    if (!contains(broken, requirement.name())) {
      check_one(evidence, requirement, Severity::warning, faults);
    }
  }
}

} // namespace cuenv
