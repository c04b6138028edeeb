#include "judge/judge.hpp"

#include "judge/rules.hpp"

namespace cuenv {
namespace {

struct Rule {
  void (*check)(const Evidence&, Faults&);
  Scope scope;
};

// Causes come before their effects: of equal faults with one cause, the first heads the rest.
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
    {check_numpy, Scope::all},
    {check_jit_tools, Scope::all},
    {check_imports, Scope::all},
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

// An installer has to run whatever is broken, unless it is about to compile off the pin.
bool stops_build(const Evidence& evidence, const Fault& fault)
{
  return evidence.build && evidence.profile.compiler
         && (fault.code == Code::missing_compiler || fault.code == Code::compiler_mismatch
             || fault.code == Code::toolchain_not_found);
}

} // namespace

Faults judge(const Evidence& evidence, Scope scope)
{
  Faults faults;
  for (const Rule& rule : k_rules) {
    const size_t earlier = faults.size();
    if (rule.scope <= scope) {
      rule.check(evidence, faults);
    }
    for (Fault& fault : std::span(faults).subspan(earlier)) {
      fault.scope = rule.scope;
    }
  }
  for (Fault& fault : faults) {
    adjust_severity(evidence, fault);
  }
  return faults;
}

void adjust_severity(const Evidence& evidence, Fault& fault)
{
  if (evidence.is(Command::Kind::package_manager) && !stops_build(evidence, fault)) {
    fault.severity = std::min(fault.severity, Severity::warning);
  }
  if (fault.severity != Severity::note && contains(evidence.profile.ignore, name_of(fault.code))) {
    fault.severity = Severity::note;
    fault.message += " (ignored by the profile)";
  }
}

} // namespace cuenv
