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
  const std::string obstacle = evidence.python
                                   ? sformat("which {} cannot import", evidence.python->executable)
                                   : "but there is no Python on PATH";
  for (const AbsentPackage& absent : evidence.absent_packages) {
    const std::string& name = absent.name;
    if (contains(evidence.profile.frameworks, name)) {
      findings.push_back(
          {Code::missing_framework,
           is_certain ? Severity::error : Severity::warning,
           sformat("profile {} is for {}, {}", evidence.profile.name, name, obstacle),
           Fix::by_hand(Manual::shell,
                        sformat("activate the project's environment, or install there the release "
                                "of {} that the profile is for",
                                name)),
           {Cause::Kind::absence, name}});
    } else if (absent.is_sure_to_be_imported) {
      findings.push_back(
          {Code::missing_framework,
           absent.may_be_found ? Severity::warning : Severity::error,
           sformat("the command imports {}, {}{}", name, obstacle,
                   absent.may_be_found ? " as far as files show" : ""),
           Fix::by_hand(
               Manual::shell,
               absent.local_environment.empty()
                   ? sformat("activate the project's environment, or install {} in this one", name)
                   : sformat("activate the environment that has it: `source {}`",
                             shell_word(absent.local_environment + "/bin/activate"))),
           {Cause::Kind::absence, name}});
    }
  }
}

} // namespace cuenv
