#pragma once

#include "verify/facts.hpp"

namespace cuenv {

// All that needs no GPU.
Findings verify(const Facts& facts);
// What the probe's answer means, for the machine and for the target.
Findings verify_device(const Facts& facts, const ProbeReport& report);
// Turns the findings that the profile ignores into notes, and leaves one for each cause.
void settle(Findings& findings, const Facts& facts);

// How the Python environment's own libraries differ from a lock that was made from them, when the
// toolchain is not those libraries.
Strings wheel_drift(const Facts& facts);

// Why a request of a load with this role does not resolve.
Cause missing_library_cause(const Facts& facts, const Role& role, const std::string& requested);
// For a CUDA_VISIBLE_DEVICES that leaves no GPU.
Finding hidden_devices(const Facts& facts);
// For a profile whose `python` is not there.
Finding missing_python(const Profile& profile);

// The rules, one to a file.
void check_toolchain(const Facts& facts, Findings& findings);
void check_lock(const Facts& facts, Findings& findings);
void check_missing_frameworks(const Facts& facts, Findings& findings);
void check_cpu_builds(const Facts& facts, Findings& findings);
void check_framework_builds(const Facts& facts, Findings& findings);
void check_missing_libraries(const Facts& facts, Findings& findings);
void check_damaged_libraries(const Facts& facts, Findings& findings);
void check_symbols(const Facts& facts, Findings& findings);
void check_sonames(const Facts& facts, Findings& findings);
void check_foreign_libraries(const Facts& facts, Findings& findings);
void check_mixed_libraries(const Facts& facts, Findings& findings);
void check_shadowed_libraries(const Facts& facts, Findings& findings);
void check_executable_stacks(const Facts& facts, Findings& findings);
void check_requirements(const Facts& facts, Findings& findings);
void check_shared_files(const Facts& facts, Findings& findings);
void check_jit_tools(const Facts& facts, Findings& findings);
void check_driver_files(const Facts& facts, Findings& findings);
void check_driver_floor(const Facts& facts, Findings& findings);
void check_static_tls(const Facts& facts, Findings& findings);
void check_blind_spots(const Facts& facts, Findings& findings);

void check_probe(const Facts& facts, const ProbeReport& report, Findings& findings);
void check_driver_age(const Facts& facts, const ProbeReport& report, Findings& findings);
void check_gpu_code(const Facts& facts, const ProbeReport& report, Findings& findings);
void check_jit_tools_on_device(const Facts& facts, const ProbeReport& report, Findings& findings);

} // namespace cuenv
