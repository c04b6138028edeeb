#pragma once

#include "judge/roles.hpp"

// The rules, a file to a subject. Each adds what it finds. None is given a Host, so none can look
// further.

namespace cuenv {

void check_misplaced_keys(const Evidence& evidence, Faults& faults);
void check_missing_frameworks(const Evidence& evidence, Faults& faults);
void check_cpu_builds(const Evidence& evidence, Faults& faults);
void check_framework_builds(const Evidence& evidence, Faults& faults);
void check_package_builds(const Evidence& evidence, Faults& faults);
void check_toolchain(const Evidence& evidence, Faults& faults);
void check_lock(const Evidence& evidence, Faults& faults);
void check_compiler(const Evidence& evidence, Faults& faults);
void check_nvcc_in_use(const Evidence& evidence, Faults& faults);
void check_host_compiler(const Evidence& evidence, Faults& faults);
void check_shared_files(const Evidence& evidence, Faults& faults);
void check_damaged_libraries(const Evidence& evidence, Faults& faults);
void check_missing_libraries(const Evidence& evidence, Faults& faults);
void check_lost_files(const Evidence& evidence, Faults& faults);
void check_symbols(const Evidence& evidence, Faults& faults);
void check_sonames(const Evidence& evidence, Faults& faults);
void check_foreign_libraries(const Evidence& evidence, Faults& faults);
void check_mixed_libraries(const Evidence& evidence, Faults& faults);
void check_executable_stacks(const Evidence& evidence, Faults& faults);
void check_requirements(const Evidence& evidence, Faults& faults);
void check_missing_tools(const Evidence& evidence, Faults& faults);
void check_unmet_requirements(const Evidence& evidence, Faults& faults);
void check_numpy(const Evidence& evidence, Faults& faults);
void check_jit_tools(const Evidence& evidence, Faults& faults);
void check_imports(const Evidence& evidence, Faults& faults);
void check_ptxas_on_device(const Evidence& evidence, Faults& faults);
void check_driver_files(const Evidence& evidence, Faults& faults);
void check_driver_age(const Evidence& evidence, Faults& faults);
void check_gpu_code(const Evidence& evidence, Faults& faults);
void check_ptx_jit(const Evidence& evidence, Faults& faults);
void check_probe_results(const Evidence& evidence, Faults& faults);
void check_shadowed_libraries(const Evidence& evidence, Faults& faults);
void check_static_tls(const Evidence& evidence, Faults& faults);
void check_handoffs(const Evidence& evidence, Faults& faults);
void check_blind_spots(const Evidence& evidence, Faults& faults);

// What one rule knows and another needs.

// Why a request of a load with this role does not resolve.
Cause missing_library_cause(const Evidence& evidence, const Role& role,
                            const std::string& requested);
// The fault for a CUDA_VISIBLE_DEVICES that leaves no GPU.
Fault hidden_devices(const Evidence& evidence);

// Why the driver would not compile PTX; empty if it would.
std::string obstacle_to_jit(const Evidence& evidence);

// The part of `check_lock` that is about NCCL and its kin: a fault for each that has drifted.
void add_companion_drift(const Evidence& evidence, Faults& faults);

} // namespace cuenv
