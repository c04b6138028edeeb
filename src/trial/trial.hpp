#pragma once

#include "observe/evidence.hpp"
#include "plan/plan.hpp"

// Has the job's own Python perform the job's imports. None of the job's own code is run.

namespace cuenv {

struct TrialOptions {
  // The user has not agreed to run the project's code, so no package is to find the project's files
  // in its working directory.
  bool is_cautious = false;
  std::vector<WantedImport> worked_before; // these have to work too
  std::string bytecode; // a directory for new bytecode, if the environment is to get none
};

// Nothing if the command has no Python, or one that is too old.
std::optional<TriedImports> try_imports(Host& host, const Plan& plan, const Evidence& evidence,
                                        const TrialOptions& options);

// Those of the distributions' own imports that work.
std::vector<WantedImport> working_imports_of(Host& host, const Plan& plan, const Evidence& evidence,
                                             const Strings& distributions,
                                             const std::string& bytecode);

} // namespace cuenv
