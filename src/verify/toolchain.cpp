// toolchain-not-found

#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

namespace cuenv {
namespace {

// A pin that cuenv derived by itself is no reason to refuse what would load.
Severity worst_lack(const Facts& facts, bool only_cudnn)
{
  Severity worst = Severity::note;
  for (const Simulation& simulation : facts.simulations) {
    for (const Request* request : simulation.requests()) {
      if (request->object == k_no_index && !facts.is_for_other_cuda(simulation.role_of(*request))
          && (only_cudnn ? is_cudnn(request->name) : is_pinned(request->name))) {
        worst = std::max(worst, facts.severity_of(simulation.role_of(*request)));
      }
    }
  }
  return worst;
}

} // namespace

void check_toolchain(const Facts& facts, Findings& findings)
{
  const Selection& selection = facts.selection;
  if (selection.missing.empty()) {
    return;
  }
  const bool is_pinned =
      !facts.toolchain() && (facts.profile.pins_cuda() || facts.pin.needs_cudnn || facts.locked);
  Severity severity = is_pinned ? Severity::error : worst_lack(facts, facts.toolchain() != nullptr);
  if (facts.target.is(Command::Kind::repair)) {
    severity = std::min(severity, Severity::warning);
  }
  if (severity == Severity::note && !facts.simulations.empty()) {
    return;
  }
  severity = std::max(severity, Severity::warning);
  std::string message =
      sformat("no {} was found for profile {}", selection.missing, facts.profile.name);
  for (const std::string& candidate : selection.passed_over) {
    message += "\npassed over " + candidate;
  }
  const bool is_cudnn_missing = selection.missing.starts_with("cuDNN");
  const char* key = is_cudnn_missing ? "cudnn_root" : "cuda_root";
  const bool has_root = !(is_cudnn_missing ? facts.pin.cudnn_root : facts.pin.cuda_root).empty();
  findings.push_back({Code::toolchain_not_found, severity, message,
                      has_root ? sformat("correct {} in {}, or remove it and run `{}`", key,
                                         facts.profile.file, install_command(facts))
                               : sformat("run `{}`, or set {} to an installation that you have",
                                         install_command(facts), key)});
}

} // namespace cuenv
