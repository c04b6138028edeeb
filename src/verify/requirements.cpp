// package-conflict, for the profile's `requires` and `recommends`

#include "util/format.hpp"
#include "verify/rules.hpp"

#include "verify/fixes.hpp"

namespace cuenv {
namespace {

// False if the requirement is broken.
bool check_one(const Facts& facts, const Requirement& requirement, Severity severity,
               Findings& findings)
{
  Host& host = *facts.host;
  const Package* package =
      facts.target.python ? facts.target.python->distribution(requirement.name()) : nullptr;
  if (!package) {
    return true;
  }
  const std::string stated = Metadata::of(host, *package).version;
  const std::string version = stated.empty() ? package->version : stated;
  const std::optional<bool> is_met = requirement.admits(version);
  if (stated.empty() || !is_met) {
    findings.push_back(
        {.code = Code::unverified,
         .severity = Severity::warning,
         .message = sformat("{} states no readable version to hold against {}", package->record,
                            requirement.text()),
         .fix = Fix::by_running(pip_install(facts, {"--force-reinstall", requirement.text()})),
         .package = package->name});
  }
  if (is_met == false) {
    findings.push_back(
        {.code = Code::package_conflict,
         .severity = severity,
         .message = sformat("profile {} {} {}, but {} is installed at {}", facts.profile.name,
                            severity == Severity::error ? "requires" : "recommends",
                            requirement.text(), version, package->record),
         .fix = Fix::by_running(pip_install(facts, {requirement.text()})),
         .package = package->name});
  }
  return is_met != false;
}

} // namespace

void check_requirements(const Facts& facts, Findings& findings)
{
  Strings broken;
  for (const Requirement& requirement : facts.profile.requirements) {
    if (!check_one(facts, requirement, Severity::error, findings)) {
      broken.push_back(requirement.name());
    }
  }
  for (const Requirement& requirement : facts.profile.recommendations) {
    if (!contains(broken, requirement.name())) {
      check_one(facts, requirement, Severity::warning, findings);
    }
  }
}

} // namespace cuenv
