// damaged-library

#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

namespace cuenv {

void check_damaged_libraries(const Facts& facts, Findings& findings)
{
  const auto report = [&](const std::string& path, const std::string& problem, Severity severity) {
    findings.push_back({Code::damaged_library, severity,
                        sformat("{} cannot be loaded: {}", real_path(path), problem),
                        how_to_reinstall(facts, path)});
  };
  if (const std::optional<Command>& command = facts.target.command;
      command && !command->executable.empty()) {
    const auto file = ElfFile::open(command->executable);
    if (file->condition == ElfFile::Condition::damaged
        || file->condition == ElfFile::Condition::not_elf) {
      report(command->executable, file->problem, Severity::error);
    }
  }
  // The probe opens the toolchain's libraries whether or not the command does.
  for (const Installation* part :
       facts.toolchain() ? facts.toolchain()->parts() : std::vector<const Installation*>()) {
    for (const auto& [name, path] : part->libraries) {
      if (!is_file(path)) {
        report(path, ElfFile::open(path)->problem, Severity::error);
      }
    }
  }
  for (const Simulation& simulation : facts.simulations) {
    // An optional load that was undone counts too: mapping a cut-off file kills the process.
    for (const Request& request : simulation.process.requests()) {
      if (!request.bad_file.empty()) {
        const bool is_fatal = request.problem.starts_with("it is cut off:");
        const Role& role = simulation.role_of(request);
        const Severity usual =
            request.via == Via::preload ? Severity::warning : facts.severity_of(role);
        report(request.bad_file, request.problem, is_fatal ? facts.cap_of(role) : usual);
      }
    }
  }
}

} // namespace cuenv
