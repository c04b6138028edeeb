// damaged-library

#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

namespace cuenv {

void check_damaged_libraries(const Facts& facts, Findings& findings)
{
  Host& host = *facts.host;
  const auto report = [&](const Role& role, const std::string& path, const std::string& problem,
                          Severity severity) {
    const std::string real = host.real_path(path);
    findings.push_back(in_package(facts, role,
                                  {Code::damaged_library, severity,
                                   sformat("{} cannot be loaded: {}", real, problem),
                                   by_restoring(facts, real), cause_in(facts, real)}));
  };
  if (const std::optional<Command>& command = facts.target.command;
      command && !command->executable.empty()) {
    const auto file = ElfFile::open(host, command->executable);
    if (file->condition == ElfFile::Condition::damaged
        || file->condition == ElfFile::Condition::not_elf) {
      report({}, command->executable, file->problem, Severity::error);
    }
  }
  // The probe opens the toolchain's libraries whether or not the command does.
  for (const Installation* part :
       facts.toolchain() ? facts.toolchain()->parts() : std::vector<const Installation*>()) {
    for (const auto& [name, path] : part->libraries) {
      if (!host.is_file(path)) {
        report(facts.role_of_cuda(), path, ElfFile::open(host, path)->problem, Severity::error);
      }
    }
  }
  for (const Simulation& simulation : facts.simulations) {
    // An optional load that was undone counts too: mapping a cut-off file kills the process.
    for (const Request& request : simulation.process.requests()) {
      if (!request.bad_file.empty()) {

        const Role& role = simulation.role_of(request);
        const Severity usual = request.via == Via::preload ? Severity::warning : severity_of(role);
        report(role, request.bad_file, request.problem, request.is_cut_off ? role.cap : usual);
      }
    }
  }
}

} // namespace cuenv
