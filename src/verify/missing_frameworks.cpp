// missing-framework

#include "util/format.hpp"
#include "verify/rules.hpp"

namespace cuenv {

Finding missing_python(const Profile& profile)
{
  return {Code::missing_framework, Severity::error,
          sformat("{}: python names {}, which has no bin/python", profile.file, profile.python),
          Fix::by_running({"python3", "-m", "venv", profile.python}).noting("or correct the path")};
}

void check_missing_frameworks(const Facts& facts, Findings& findings)
{
  const Target& target = facts.target;
  if (facts.lacks_python && !target.is(Command::Kind::repair)) {
    findings.push_back(missing_python(facts.profile));
    return;
  }
  if (!target.python && !target.is_python_guessed) {
    return;
  }
  // A script may well activate an environment of its own.
  const bool is_certain = !target.is(Command::Kind::opaque) || !facts.profile.python.empty();
  for (const std::string& name : facts.profile.frameworks) {
    if (!facts.framework_of({.framework = name})) {
      findings.push_back(
          {Code::missing_framework, is_certain ? Severity::error : Severity::warning,
           sformat("profile {} is for {}, which {} cannot import", facts.profile.name, name,
                   target.python ? target.python->executable : "no Python on PATH"),
           Fix::by_hand(sformat(
               "activate the project's environment, or install there the release of {} that "
               "the profile is for",
               name))});
    }
  }
}

} // namespace cuenv
