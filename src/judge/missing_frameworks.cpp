// missing-framework

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_missing_frameworks(const Evidence& evidence, Faults& faults)
{
  if (evidence.lacks_python && !evidence.is(Command::Kind::package_manager)) {
    faults.push_back({Code::missing_framework, Severity::error,
                      describe_missing_python(evidence.profile),
                      PackageFault{PackageFault::no_environment}});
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
      faults.push_back({Code::missing_framework,
                        is_certain ? Severity::error : Severity::warning,
                        sformat("profile {} is for {}, {}", evidence.profile.name, name, obstacle),
                        PackageFault{PackageFault::not_installed, name},
                        {Cause::Kind::absence, name}});
    } else if (absent.is_sure_to_be_imported) {
      faults.push_back({Code::missing_framework,
                        absent.may_be_found ? Severity::warning : Severity::error,
                        sformat("the command imports {}, {}{}", name, obstacle,
                                absent.may_be_found ? " as far as files show" : ""),
                        PackageFault{PackageFault::not_installed, name},
                        {Cause::Kind::absence, name}});
      faults.back().failing_import = name;
    }
  }
}

} // namespace cuenv
