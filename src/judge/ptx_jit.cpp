// smoke-failed, for a driver that cannot compile PTX. That stops only what has no machine code.

#include "catalog/driver_errors.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Whether any code that the command is sure to load was there to be judged.
bool has_gpu_code(const Evidence& evidence)
{
  return std::ranges::any_of(all_objects(evidence), [&](const ObjectInProcess& each) {
    return evidence.gpu_code.contains(each.object.real_path) && reaches(evidence, each.role);
  });
}

} // namespace

std::string obstacle_to_jit(const Evidence& evidence)
{
  if (const std::string& variable = evidence.ptx_jit.disabled_by; !variable.empty()) {
    return sformat("{}=1 forbids the driver to compile PTX", variable);
  }
  const ProbeResult* failure = find_where(evidence.probe_results, lacks_jit);
  if (!failure) {
    return {};
  }
  const DriverError& error = *driver_error(failure->code);
  return sformat("{} (CUDA_ERROR_{}, {})", error.cause, error.name, error.status);
}

void check_ptx_jit(const Evidence& evidence, Faults& faults)
{
  if (std::ranges::none_of(evidence.probe_results, lacks_jit)) {
    return;
  }
  // The rule for GPU code has spoken of each file that needs the compiler.
  const bool is_judged = has_gpu_code(evidence);
  faults.push_back(
      {.code = Code::smoke_failed,
       .severity = is_judged ? Severity::note : Severity::warning,
       .message = sformat("{}, so the test kernel did not run{}", obstacle_to_jit(evidence),
                          is_judged ? "" : ", and only machine code for this GPU will"),
       .detail = GpuFault{GpuFault::no_jit},
       .cause = {Cause::Kind::jit},
       .is_symptom = true});
}

} // namespace cuenv
