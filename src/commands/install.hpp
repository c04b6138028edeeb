#pragma once

#include "commands/check.hpp"
#include "install/toolchain.hpp"

// Getting a profile the toolchain that it lacks.

namespace cuenv {

// What an install has to fetch. Each of these is only asked for once those before it are there.
enum class Wanted { toolchain, compiler, host_compiler, nothing };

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

struct InstallOptions {
  bool is_confirmed = false;
  std::function<void(const std::string&)> report; // what is being done, and what is left in caches
  std::function<void(const std::string& root, Wanted what)> on_installed;
};

// Installs each part aside, checks it, and only then gives it a name in the store. The caller holds
// the store's lock.
void install_all_that_is_wanted(const Host& world, const LaunchRequest& request,
                                const InstallOptions& options);

} // namespace cuenv
