#include "commands/check.hpp"

#include "fix/findings.hpp"
#include "observe/observe.hpp"
#include "plan/select.hpp"
#include "profile/known_profiles.hpp"
#include "simulate/reach.hpp"
#include "trial/trial.hpp"

namespace cuenv {

LaunchRequest with_any_profile(Host& host, LaunchRequest request)
{
  if (request.profile.empty() && KnownProfiles(host, request.project).default_name().empty()) {
    request.profile = "auto";
  }
  return request;
}

Findings findings_in(Host& host, const Diagnosis& diagnosis, Scope scope)
{
  const Faults faults =
      filtered(diagnosis.faults, [scope](const Fault& fault) { return fault.scope <= scope; });
  const Plan& plan = diagnosis.plan;
  return findings_for(
      FixContext::gather(host, plan.intent, plan.selection, diagnosis.evidence, faults), faults);
}

Verdict verdict_on(Host& host, Diagnosis diagnosis)
{
  Findings findings = findings_in(host, diagnosis);
  return {std::move(diagnosis), std::move(findings)};
}

Verdict check(Host& host, const LaunchRequest& request)
{
  return verdict_on(host, diagnose(host, request));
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

void add_imports(Host& host, std::vector<Verdict>& verdicts)
{
  const std::optional<TriedImports> tried =
      try_imports(host, verdicts[0].plan, verdicts[0].evidence, {});
  for (Verdict& verdict : verdicts) {
    verdict = verdict_on(host, with_imports(host, std::move(verdict), tried));
  }
}

Strings unknown_packages(Host& host, const Verdict& verdict)
{
  const Target& target = verdict.plan.intent.target;
  Strings modules = target.imports.modules;
  if (!target.is(Command::Kind::python) || names_no_code(host, target)) {
    for (const GpuPackage& package : target.packages) {
      append_unique(modules, package.module());
    }
  }
  return filtered(modules, [&](const std::string& name) {
    return !target.imports.own.contains(name) && !catalog_entry_named(host, name)
           && target.python->has_module(host, name);
  });
}

Choice choose_toolchain(Host& host, const LaunchRequest& request)
{
  Intent intent = resolve(host, request);
  Selection selection = select(host, intent);
  Evidence evidence = observe_toolchain(host, intent, selection);
  const Faults faults = judge(evidence, Scope::toolchain);
  Findings findings =
      findings_for(FixContext::gather(host, intent, selection, evidence, faults), faults);
  return {std::move(intent), std::move(selection), std::move(evidence), std::move(findings)};
}

} // namespace cuenv
