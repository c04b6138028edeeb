#pragma once

#include "observe/evidence.hpp"
#include "plan/plan.hpp"

// The parts of `observe`. Most give one member of the evidence, from those that are set before it.
// They look only at what some rule could have a use for, since a warm launch looks again at it all.

namespace cuenv {

CommandEvidence observe_command(Host& host, const Command& command);
Drift observe_drift(Host& host, const Evidence& evidence);
ToolchainEvidence observe_toolchain_files(Host& host, const Evidence& evidence);
std::map<std::string, LibraryEvidence> observe_libraries(Host& host, const Evidence& evidence);
std::map<std::string, GpuCode> observe_gpu_code(Host& host, const Evidence& evidence);
std::map<std::string, Version> observe_static_runtimes(Host& host, const Evidence& evidence);
// Sets `own` alone, which is all that is known before there is a plan.
CompilerEvidence observe_own_compiler(Host& host, const Selection& selection);
CompilerEvidence observe_compiler(Host& host, const Plan& plan);

std::vector<Shadow> observe_shadows(Host& host, const Plan& plan);
std::vector<SharedFile> observe_shared_files(Host& host, const Evidence& evidence);
std::map<std::string, std::string> observe_stated_versions(Host& host, const Evidence& evidence);
std::map<std::string, JitTools> observe_jit_tools(Host& host, const Plan& plan,
                                                  const Evidence& evidence);
std::vector<MissingTool> observe_missing_tools(Host& host, const Plan& plan,
                                               const Evidence& evidence);
std::vector<OldNumpyModule> observe_old_numpy_modules(Host& host, const Target& target,
                                                      const Evidence& evidence);
std::vector<AbsentPackage> observe_absent_packages(Host& host, const Intent& intent,
                                                   const Evidence& evidence);
// Sets `absences` and `absent_wheels`, and marks the libraries that stand in for an absent wheel.
void observe_absences(Host& host, const Plan& plan, Evidence& evidence);
// Reads what tells whether a framework's ptxas will do, which takes a search through large files.
void read_ptxas_versions(Host& host, const Framework& framework, JitTools& tools);

} // namespace cuenv
