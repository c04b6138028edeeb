#include "launch/launch.hpp"

#include "observe/observe.hpp"
#include "plan/select.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// Reading the imports of installed packages is slow, so it waits until there is a fault to place.
void judge_and_place(Host& host, Verdict& verdict)
{
  verdict.findings = judge(verdict.evidence);
  if (!verdict.has_followed_imports
      && std::ranges::any_of(verdict.findings, &Finding::depends_on_reach)) {
    verdict.has_followed_imports = true;
    observe_reach(host, verdict.plan, verdict.evidence);
    verdict.findings = judge(verdict.evidence);
  }
}

} // namespace

Choice choose_toolchain(Host& host, const LaunchRequest& request)
{
  Choice choice{.intent = resolve(host, request)};
  choice.selection = select(host, choice.intent);
  choice.evidence = observe_toolchain(host, choice.intent, choice.selection);
  choice.findings = judge(choice.evidence, Scope::toolchain);
  return choice;
}

Verdict check(Host& host, const LaunchRequest& request)
{
  Intent intent = resolve(host, request);
  Selection selection = select(host, intent);
  Plan plan = prepare(host, std::move(intent), std::move(selection));
  Evidence evidence = observe(host, plan);
  Verdict verdict{std::move(plan), std::move(evidence)};
  judge_and_place(host, verdict);
  return verdict;
}

Verdict with_smoke(Host& host, Verdict verdict, const SmokeOptions& options)
{
  verdict.smoke = ask_probe(host, verdict.plan, verdict.evidence.machine, options);
  observe_probe(host, verdict.smoke.report, verdict.evidence);
  judge_and_place(host, verdict);
  return verdict;
}

Decision decide(Host& host, const LaunchRequest& request, const RunOptions& options)
{
  Verdict verdict = check(host, request);
  const bool tests_gpu = verdict.evidence.profile.gpu != GpuMode::off
                         && !verdict.evidence.is(Command::Kind::repair)
                         && (options.is_forced || !has_error(verdict.findings));
  bool is_repeatable = !options.is_fresh;
  if (tests_gpu) {
    verdict = with_smoke(host, std::move(verdict), {.may_reuse = !options.is_fresh});
    const SmokeTicket& ticket = verdict.smoke.ticket;
    is_repeatable = is_repeatable
                    && (verdict.evidence.machine.driver.failure
                        || (!ticket.path.empty() && ticket.ttl_seconds > 0));
  }
  const bool is_refused = has_error(verdict.findings) && !options.is_forced;
  return {std::move(verdict), is_refused, is_repeatable && !is_refused};
}

} // namespace cuenv
