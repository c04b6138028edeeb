// package-conflict, for the profile's `requires` and `recommends`

#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// False if the requirement is broken.
bool check_one(const Evidence& evidence, const Requirement& requirement, Severity severity,
               Findings& findings)
{
  const Package* package =
      evidence.python ? evidence.python->distribution(requirement.name()) : nullptr;
  if (!package) {
    return true;
  }
  const std::string& stated = evidence.stated_versions.at(package->name);
  const std::string version = stated.empty() ? package->version : stated;
  const std::optional<bool> is_met = requirement.admits(version);
  if (stated.empty() || !is_met) {
    findings.push_back(
        {.code = Code::unverified,
         .severity = Severity::warning,
         .message = sformat("{} states no readable version to hold against {}", package->record,
                            requirement.text()),
         .fix = PackageVersion::parse(package->version) && stated.empty()
                    ? by_reinstalling(evidence, *package, Harm::damaged)
                    : Fix::by_hand(
                          Manual::build,
                          sformat("install a release of {} with a usual version", package->name)),
         .package = package->name});
  }
  if (is_met == false) {
    findings.push_back(
        {.code = Code::package_conflict,
         .severity = severity,
         .message = sformat("profile {} {} {}, but {} is installed at {}", evidence.profile.name,
                            severity == Severity::error ? "requires" : "recommends",
                            requirement.text(), version, package->record),
         .fix = by_installing(evidence, {requirement.text()}),
         .package = package->name});
  }
  return is_met != false;
}

} // namespace

void check_requirements(const Evidence& evidence, Findings& findings)
{
  Strings broken;
  for (const Requirement& requirement : evidence.profile.requirements) {
    if (!check_one(evidence, requirement, Severity::error, findings)) {
      broken.push_back(requirement.name());
    }
  }
  for (const Requirement& requirement : evidence.profile.recommendations) {
    if (!contains(broken, requirement.name())) {
      check_one(evidence, requirement, Severity::warning, findings);
    }
  }
}

} // namespace cuenv
