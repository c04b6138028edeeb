// damaged-library

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_damaged_libraries(const Evidence& evidence, Faults& faults)
{
  const auto report = [&](const Role& role, const std::string& real_path,
                          const std::string& problem, Severity severity) {
    faults.push_back(in_package(
        evidence, role,
        {Code::damaged_library, severity, sformat("{} cannot be loaded: {}", real_path, problem),
         WrongLibrary{WrongLibrary::damaged, real_path}, cause_in(evidence, real_path)}));
  };
  if (evidence.command && evidence.command->damage) {
    report({}, evidence.command->damage->path, evidence.command->damage->problem, Severity::error);
  }
  for (const auto& [path, problem] : evidence.toolchain_files.lost_files) {
    report(role_of_cuda(evidence), path, problem, Severity::error);
  }
  for (const Simulation& simulation : evidence.simulations) {
    // An optional load that was undone counts too: mapping a cut-off file kills the process.
    for (const Request& request : simulation.closure.requests) {
      if (!request.bad_file.empty()) {
        const Role& role = simulation.role_of(request);
        const Severity usual = request.via == Via::preload ? Severity::warning : severity_of(role);
        report(role, request.real_bad_file, request.problem, request.is_cut_off ? role.cap : usual);
      }
    }
  }
}

} // namespace cuenv
