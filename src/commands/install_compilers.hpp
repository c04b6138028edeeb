#pragma once

#include "commands/install.hpp"

// The parts of `install` that fetch an nvcc, or a g++ for it, beside libraries that are there.

namespace cuenv {

// Whether the toolchain has the compiler that the profile and the lock ask for.
bool has_wanted_compiler(Host& host, const Evidence& evidence);
// Throws unless `toolchain`, which has just been fetched, can build and has the locked nvcc.
void expect_compiler(Host& host, const Toolchain& toolchain, const LockedCompiler* locked);
// Throws, naming what would work, if `from` has no nvcc for the pin. An empty `from` is any source.
void expect_source_of_compiler(const Pin& pin, const std::string& from);

// The newest g++ within the limits whose programs run here. Throws if nothing can fetch it.
Recipe plan_host_compiler(Host& host, const HostLimits& limits, const Installers& installers);
// Gives the g++ in `staged` its name in the store, and returns its path.
std::string commit_host_compiler(Host& host, const std::string& staged);

} // namespace cuenv
