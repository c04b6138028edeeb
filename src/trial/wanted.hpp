#pragma once

#include "plan/plan.hpp"
#include "python/owners.hpp"
#include "trial/child.hpp"

// Which imports are tried, and in what kind of process. Each plan here has a Python.

namespace cuenv {

struct JobImports {
  ChildPython python;
  std::vector<WantedImport> imports; // each once, in the job's order
  Strings unverified;
};

// The installed modules that the job's own code names. With no code to read, each GPU package.
JobImports imports_to_try(Host& host, const Plan& plan);

// An import for each of these distributions that has a module, frameworks first.
std::vector<WantedImport> imports_of_packages(const Target& target, const Owners& owners,
                                              const Strings& names);

} // namespace cuenv
