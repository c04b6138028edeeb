#pragma once

#include "judge/roles.hpp"

// Who is to blame for a fault, and how much it therefore weighs.

namespace cuenv {

// The weight of a library's failing to load, if the command makes that load.
Severity severity_of(const Role& role);
// `fault` as a fault in the package of `role`: at most a warning unless the command reaches it.
Fault in_package(const Evidence& evidence, const Role& role, Fault fault);

// Null unless the target's Python has it.
const Package* installed_distribution(const Evidence& evidence, std::string_view name);
// The distribution whose record lists the library at `path`; null if none does.
const Package* owner_of(const Evidence& evidence, const std::string& path);
// Whether an object is the very file that the toolchain has for its soname.
bool is_toolchains_file(const Evidence& evidence, const Object& object);
// Whether the profile pins another CUDA, or another cuDNN, than the framework is built for.
bool contradicts_cuda_pin(const Evidence& evidence, const Framework& framework);
bool contradicts_cudnn_pin(const Evidence& evidence, const Framework& framework);

// The cause of any fault in a load whose framework cannot work under this pin or Python at all.
std::optional<Cause> misfit_of(const Evidence& evidence, const Role& role);
// The cause of a fault that lies in a library's being this file: its distribution, its directory,
// or the absence of the wheel that it stands in for.
Cause cause_in(const Evidence& evidence, const std::string& real_path);
// How an object came to be loaded: "through the RPATH of /app/train".
std::string route_of(const Simulation& simulation, const Object& object);

// Null unless the companion came in a wheel that the environment has, in whichever version.
const Package* installed_wheel(const Evidence& evidence, const LockedCompanion& companion);
bool has_locked_wheel(const Evidence& evidence, const LockedCompanion& companion);

} // namespace cuenv
