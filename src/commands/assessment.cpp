#include "commands/assessment.hpp"

#include "commands/fix_steps.hpp"
#include "plan/strangers_code.hpp"
#include "trial/trial.hpp"

namespace cuenv {
namespace {

bool is_lack(Code code)
{
  return code == Code::missing_library || code == Code::damaged_library
         || code == Code::missing_symbol || code == Code::missing_version
         || code == Code::missing_jit_tool;
}

// The view that `run` builds can make up for a file that an environment has lost.
std::optional<Verdict> find_failure_without_cuenv(Host& host, const LaunchRequest& request,
                                                  const Verdict& under_cuenv)
{
  if (has_error(under_cuenv.findings) || under_cuenv.evidence.has_users_pin()) {
    return std::nullopt;
  }
  const auto program_of = [](const Evidence& evidence) {
    return evidence.command  ? evidence.command->executable
           : evidence.python ? evidence.python->executable
                             : "";
  };
  try {
    Verdict verdict = check(host, {.command = request.command,
                                   .libraries = request.libraries,
                                   .is_ambient = true,
                                   .machines = request.machines});
    std::erase_if(verdict.findings, [&](const Finding& finding) {
      return finding.severity != Severity::error || !is_lack(finding.code)
             || contains(under_cuenv.evidence.profile.ignore, name_of(finding.code));
    });
    const bool fails = !verdict.findings.empty()
                       && program_of(verdict.evidence) == program_of(under_cuenv.evidence);
    return fails ? std::optional(std::move(verdict)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt; // only the profile leads to the command
  }
}

// Of several machines, the first with an error that has a fix, else with any error, else with
// anything to mend.
Verdict most_urgent(std::vector<Verdict> verdicts)
{
  const auto urgency = [](const Verdict& verdict) {
    return std::pair(has_error(verdict.findings),
                     !plan_for(verdict.evidence, verdict.findings).actions.empty());
  };
  return std::move(*std::ranges::max_element(verdicts, {}, urgency));
}

// What of a stranger's the imports would run, in words; empty if nothing.
std::string strangers_code_in_imports(Host& host, const Plan& plan)
{
  const std::optional<Python>& python = plan.intent.target.python;
  if (python && !may_run_python(host, plan.intent)) {
    return "the Python in " + python->prefix;
  }
  return python ? strangers_code_in(host, plan) : "";
}

} // namespace

Assessment assess(const Host& world, const LaunchRequest& request, const AssessmentOptions& options)
{
  Assessment result{std::unique_ptr<Host>(new Host(world.anew()))};
  Host& host = *result.host;
  Verdict& verdict = result.verdict = most_urgent(check_on_each(host, reread(host, request)));
  if (verdict.evidence.uses_gpu() && !verdict.plan.intent.machine) {
    const auto test_gpu = options.is_confirmed ? with_smoke : with_cautious_smoke;
    verdict = verdict_on(host, test_gpu(host, std::move(verdict), {}));
  }
  result.withheld = options.is_confirmed ? "" : strangers_code_in_imports(host, verdict.plan);
  if (result.withheld.empty() && (!options.goes_on || options.goes_on(verdict.findings))) {
    const TrialOptions trial{!options.is_confirmed
                                 && !is_project_allowed(host, verdict.plan.intent),
                             options.worked_before, options.bytecode};
    const auto tried = try_imports(host, verdict.plan, verdict.evidence, trial);
    verdict = verdict_on(host, with_imports(host, std::move(verdict), tried));
  }
  // A machine without a GPU is where many a job is prepared, so that is not what stands in the way.
  for (Finding& finding : verdict.findings) {
    if (finding.code == Code::no_gpu && request.machines.empty()) {
      finding.severity = std::min(finding.severity, Severity::warning);
    }
  }
  sort_findings(verdict.findings);
  result.failure_without_cuenv = find_failure_without_cuenv(host, request, verdict);
  return result;
}

} // namespace cuenv
