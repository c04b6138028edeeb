#include "commands/run.hpp"

namespace cuenv {
namespace {

// A refusal names a build only once the GPU that it has to fit is known, and never rests on a guess
// that the probe could settle.
bool should_see_gpu_first(Host& host, const Diagnosis& diagnosis)
{
  return !diagnosis.evidence.machine.driver.failure
         && std::ranges::any_of(findings_in(host, diagnosis), [](const Finding& finding) {
              return finding.fix.depends_on_gpu || finding.awaits_probe;
            });
}

} // namespace

Decision decide(Host& host, const LaunchRequest& request, const RunOptions& options)
{
  Diagnosis diagnosis = diagnose(host, request);
  const bool tests_gpu = diagnosis.evidence.uses_gpu() && !diagnosis.plan.intent.machine
                         && (options.is_forced || !has_error(diagnosis.faults)
                             || should_see_gpu_first(host, diagnosis));
  bool is_repeatable = !options.is_fresh;
  if (tests_gpu) {
    diagnosis = with_smoke(host, std::move(diagnosis),
                           {.may_reuse = !options.is_fresh, .on_stage = options.on_stage});
    const SmokeTicket& ticket = diagnosis.smoke.ticket;
    is_repeatable = is_repeatable
                    && (diagnosis.evidence.machine.driver.failure
                        || (!ticket.key.empty() && ticket.ttl_seconds > 0));
  }
  const bool is_refused = has_error(diagnosis.faults) && !options.is_forced;
  // A launch shows none, and a warm one would look again at all that their fixes rest on.
  std::erase_if(diagnosis.faults,
                [](const Fault& fault) { return fault.severity == Severity::note; });
  return {verdict_on(host, std::move(diagnosis)), is_refused, is_repeatable && !is_refused};
}

} // namespace cuenv
