#include "verify/rules.hpp"

namespace cuenv {

Findings verify(const Facts& facts)
{
  Findings findings;
  for (const auto rule : {check_missing_frameworks,
                          check_cpu_builds,
                          check_framework_builds,
                          check_toolchain,
                          check_lock,
                          check_shared_files,
                          check_damaged_libraries,
                          check_missing_libraries,
                          check_symbols,
                          check_sonames,
                          check_foreign_libraries,
                          check_mixed_libraries,
                          check_executable_stacks,
                          check_requirements,
                          check_jit_tools,
                          check_driver_files,
                          check_driver_floor,
                          check_shadowed_libraries,
                          check_static_tls,
                          check_blind_spots}) {
    rule(facts, findings);
  }
  return findings;
}

Findings verify_device(const Facts& facts, const ProbeReport& report)
{
  Findings findings;
  for (const auto rule :
       {check_driver_age, check_gpu_code, check_probe, check_jit_tools_on_device}) {
    rule(facts, report, findings);
  }
  return findings;
}

void settle(Findings& findings, const Facts& facts)
{
  const Profile& profile = facts.profile;
  for (Finding& finding : findings) {
    if (facts.target.is(Command::Kind::repair)) {
      finding.severity = std::min(finding.severity, Severity::warning);
    }
    if (finding.severity != Severity::note && contains(profile.ignore, name_of(finding.code))) {
      finding.severity = Severity::note;
      finding.message += " (ignored by the profile)";
    }
  }
  findings = merge_by_cause(std::move(findings));
}

} // namespace cuenv
