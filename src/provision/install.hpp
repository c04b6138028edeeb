#pragma once

#include "launch/launch.hpp"
#include "toolchain/installer.hpp"

// Getting a profile the toolchain that it lacks.

namespace cuenv {

// Whether the selected toolchain is whole, and the locked one if there is a lock.
bool is_provided(Host& host, const Choice& choice);
// Drift that a stored toolchain cannot mend, since it lies in the environment or a named root.
Findings drift_beyond_install(Host& host, const Choice& choice);

struct Provision {
  Recipe recipe;
  Installers installers;
  const LockEntry* locked = nullptr; // what it has to reproduce
  Strings warnings;
};

// `from` is "pypi", "conda" or empty. Throws, with the options, if it cannot be done.
Provision plan_provision(Host& host, const Choice& choice, const std::string& from);

// Installs aside, checks the result, and only then gives it a name in the store, which is returned.
// The caller holds the store's lock.
std::string carry_out(Host& host, const Provision& provision, const Choice& choice);

} // namespace cuenv
