#include "judge/judge.hpp"

#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

struct Rule {
  void (*check)(const Evidence&, Findings&);
  Scope scope;
};

// Causes come before their effects: of equal findings with one cause, the first heads the rest.
constexpr Rule k_rules[] = {
    {check_misplaced_keys, Scope::toolchain},
    {check_missing_frameworks, Scope::all},
    {check_cpu_builds, Scope::all},
    {check_framework_builds, Scope::all},
    {check_package_builds, Scope::all},
    {check_toolchain, Scope::toolchain},
    {check_lock, Scope::toolchain},
    {check_nvcc_in_use, Scope::all},
    {check_compiler, Scope::toolchain},
    {check_host_compiler, Scope::all},
    {check_shared_files, Scope::all},
    {check_damaged_libraries, Scope::all},
    {check_missing_libraries, Scope::all},
    {check_lost_files, Scope::all},
    {check_symbols, Scope::all},
    {check_sonames, Scope::all},
    {check_foreign_libraries, Scope::all},
    {check_mixed_libraries, Scope::all},
    {check_executable_stacks, Scope::all},
    {check_requirements, Scope::all},
    {check_missing_tools, Scope::all},
    {check_unmet_requirements, Scope::all},
    {check_jit_tools, Scope::all},
    {check_ptxas_on_device, Scope::probe},
    {check_driver_files, Scope::probe},
    {check_driver_age, Scope::probe},
    {check_gpu_code, Scope::probe},
    {check_ptx_jit, Scope::probe},
    {check_probe_results, Scope::probe},
    {check_shadowed_libraries, Scope::all},
    {check_static_tls, Scope::all},
    {check_handoffs, Scope::all},
    {check_blind_spots, Scope::all},
};

// Whichever rule has noticed that a package lacks its wheels, they are named once.
void name_absent_wheels(const Evidence& evidence, Finding& finding)
{
  const std::string& package = finding.cause.subject;
  const Strings& wheels = evidence.absent_wheels.at(package);
  finding.message += sformat("\n{} requires {}, which {} not installed", package,
                             summarize(wheels, 3), wheels.size() == 1 ? "is" : "are");
}

// An installer has to run whatever is broken, unless it is about to compile off the pin.
bool stops_build(const Evidence& evidence, const Finding& finding)
{
  return evidence.build && evidence.profile.compiler
         && (finding.code == Code::missing_compiler || finding.code == Code::compiler_mismatch
             || finding.code == Code::toolchain_not_found);
}

} // namespace

Findings judge(const Evidence& evidence, Scope scope, Revision revise)
{
  Findings findings;
  for (const Rule& rule : k_rules) {
    if (rule.scope <= scope) {
      rule.check(evidence, findings);
    }
  }
  for (Finding& finding : findings) {
    if (finding.cause.kind == Cause::Kind::requirements) {
      finding.fix = by_installing(evidence, evidence.absent_wheels.at(finding.cause.subject));
    }
  }
  if (revise) {
    revise(evidence, findings);
  }
  findings = settle(evidence, std::move(findings));
  for (Finding& finding : findings) {
    if (finding.cause.kind == Cause::Kind::requirements) {
      name_absent_wheels(evidence, finding);
    }
  }
  return findings;
}

Findings settle(const Evidence& evidence, Findings findings)
{
  for (Finding& finding : findings) {
    if (evidence.is(Command::Kind::repair) && !stops_build(evidence, finding)) {
      finding.severity = std::min(finding.severity, Severity::warning);
    }
    if (finding.severity != Severity::note
        && contains(evidence.profile.ignore, name_of(finding.code))) {
      finding.severity = Severity::note;
      finding.message += " (ignored by the profile)";
    }
  }
  return merge_by_cause(std::move(findings));
}

} // namespace cuenv
