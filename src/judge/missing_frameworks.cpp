// missing-framework

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_missing_frameworks(const Evidence& evidence, Findings& findings)
{
  if (evidence.lacks_python && !evidence.is(Command::Kind::repair)) {
    findings.push_back(missing_python(evidence.profile));
    return;
  }
  if (!evidence.python && !evidence.is_python_guessed) {
    return;
  }
  // A script may well activate an environment of its own.
  const bool is_certain = !evidence.is(Command::Kind::opaque) || !evidence.profile.python.empty();
  for (const std::string& name : evidence.profile.frameworks) {
    if (!evidence.framework_named(name)) {
      findings.push_back(
          {Code::missing_framework, is_certain ? Severity::error : Severity::warning,
           sformat("profile {} is for {}, which {} cannot import", evidence.profile.name, name,
                   evidence.python ? evidence.python->executable : "no Python on PATH"),
           Fix::by_hand(sformat("activate the project's environment, or install there the release "
                                "of {} that the profile is for",
                                name))});
    }
  }
}

} // namespace cuenv
