#pragma once

#include "launch/launch.hpp"
#include "toolchain/installer.hpp"

// Getting a profile the toolchain that it lacks.

namespace cuenv {

// What an install has to fetch. Each of these is only asked for once those before it are there.
enum class Wanted { toolchain, compiler, host_compiler, nothing };
constexpr Wanted k_steps_of_install[] = {Wanted::toolchain, Wanted::compiler,
                                         Wanted::host_compiler};

// A toolchain is wanted unless the selected one is whole, and the locked one if there is a lock.
Wanted what_is_wanted(Host& host, const Choice& choice);
// Drift that a stored toolchain cannot mend, since it lies in the environment or a named root.
Findings drift_beyond_install(Host& host, const Choice& choice);

struct Provision {
  // "CUDA 12.4 and its nvcc".
  std::string describe() const;

  Wanted wanted = Wanted::toolchain;
  Recipe recipe;
  Installers installers;
  const LockEntry* locked = nullptr; // what it has to reproduce
  const LockedCompiler* locked_compiler = nullptr;
  Strings warnings;
};

// `from` is "pypi", "conda" or empty. Throws, with the options, if it cannot be done.
// Unless a fix `is_confirmed`, it uses nothing of a project that is not allowed.
Provision plan_provision(Host& host, const Choice& choice, const std::string& from,
                         bool is_confirmed = false);

// Installs aside, checks the result, and only then gives it a name in the store, which is returned.
// `report` is told what is left in the installers' caches. The caller holds the store's lock.
std::string carry_out(Host& host, const Provision& provision, const Choice& choice,
                      const std::function<void(const std::string&)>& report);

} // namespace cuenv
