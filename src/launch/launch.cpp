#include "launch/launch.hpp"

#include "gpu/this_machine.hpp"
#include "observe/observe.hpp"
#include "plan/select.hpp"
#include "plan/strangers_code.hpp"
#include "remedy/prescription.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// What it takes to give these findings their real fixes.
Supplies::Extent supplies_for(const Findings& findings)
{
  Supplies::Extent extent = Supplies::Extent::nothing;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::note && !finding.is_tolerable) {
      return Supplies::Extent::all;
    }
    extent = finding.fix.first<ChangePackages>() ? Supplies::Extent::tools : extent;
  }
  return extent;
}

// Judges again once it is known what the fixes can work with.
void complete_fixes(Host& host, const Intent& intent, const Selection& selection, Scope scope,
                    Evidence& evidence, Findings& findings)
{
  if (const Supplies::Extent extent = supplies_for(findings); extent > evidence.supplies.extent) {
    observe_supplies(host, intent, selection, extent, evidence);
    findings = judge(evidence, scope, prescribe);
  }
}

// Reading the imports of installed packages is slow, so it waits until there is a fault to place.
void judge_and_place(Host& host, Verdict& verdict)
{
  verdict.findings = judge(verdict.evidence, Scope::all, prescribe);
  if (!verdict.has_followed_imports
      && std::ranges::any_of(verdict.findings, &Finding::depends_on_reach)) {
    verdict.has_followed_imports = true;
    observe_reach(host, verdict.plan, verdict.evidence);
    verdict.findings = judge(verdict.evidence, Scope::all, prescribe);
  }
  complete_fixes(host, verdict.plan.intent, verdict.plan.selection, Scope::all, verdict.evidence,
                 verdict.findings);
}

// A refusal names a build only once the GPU that it has to fit is known, and never rests on a guess
// that the probe could settle.
bool should_see_gpu_first(const Verdict& verdict)
{
  return !verdict.evidence.machine.driver.failure
         && std::ranges::any_of(verdict.findings, [](const Finding& finding) {
              return finding.fix.depends_on_gpu || finding.awaits_probe;
            });
}

} // namespace

Choice choose_toolchain(Host& host, const LaunchRequest& request)
{
  Choice choice{.intent = resolve(host, request)};
  choice.selection = select(host, choice.intent);
  choice.evidence = observe_toolchain(host, choice.intent, choice.selection);
  choice.findings = judge(choice.evidence, Scope::toolchain);
  complete_fixes(host, choice.intent, choice.selection, Scope::toolchain, choice.evidence,
                 choice.findings);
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

std::vector<Verdict> check_on_each(Host& host, LaunchRequest request)
{
  std::vector<Verdict> verdicts;
  verdicts.push_back(check(host, request));
  // Each takes the first place once, and the others keep their order.
  for (size_t index = 1; index < request.machines.size(); ++index) {
    std::swap(request.machines[0], request.machines[index]);
    verdicts.push_back(check(host, request));
  }
  return verdicts;
}

Verdict with_smoke(Host& host, Verdict verdict, const SmokeOptions& options)
{
  verdict.smoke = ask_probe(host, verdict.plan, verdict.evidence.machine, options);
  observe_probe(host, verdict.smoke.report, verdict.evidence);
  judge_and_place(host, verdict);
  return verdict;
}

Verdict with_cautious_smoke(Host& host, Verdict verdict, const SmokeOptions& options)
{
  SmokeOptions cautious = options;
  const Plan& plan = verdict.plan;
  if (const std::string withheld = strangers_code_in(host, plan); !withheld.empty()) {
    cautious.is_driver_alone = true;
    verdict.evidence.machine.driver =
        look_for_driver(host, users_own_environment(plan.intent, plan.job_environment));
    verdict.evidence.assumptions.push_back(
        sformat("the GPU was tested without {}, which could run any code; if you trust it, {}",
                withheld, plan.intent.project ? "run `cuenv allow`" : "activate its environment"));
  }
  return with_smoke(host, std::move(verdict), cautious);
}

Decision decide(Host& host, const LaunchRequest& request, const RunOptions& options)
{
  Verdict verdict = check(host, request);
  const bool tests_gpu =
      verdict.evidence.uses_gpu() && !verdict.plan.intent.machine
      && (options.is_forced || !has_error(verdict.findings) || should_see_gpu_first(verdict));
  bool is_repeatable = !options.is_fresh;
  if (tests_gpu) {
    verdict = with_smoke(host, std::move(verdict),
                         {.may_reuse = !options.is_fresh, .on_stage = options.on_stage});
    const SmokeTicket& ticket = verdict.smoke.ticket;
    is_repeatable = is_repeatable
                    && (verdict.evidence.machine.driver.failure
                        || (!ticket.key.empty() && ticket.ttl_seconds > 0));
  }
  const bool is_refused = has_error(verdict.findings) && !options.is_forced;
  return {std::move(verdict), is_refused, is_repeatable && !is_refused};
}

} // namespace cuenv
