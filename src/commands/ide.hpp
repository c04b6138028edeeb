#pragma once

#include "plan/intent.hpp"

// Launchers that start a project's Python through `cuenv run`, for programs that see no shell.

namespace cuenv {

struct IdeOptions {
  std::string gpu;    // passed on to `cuenv run`; may be empty
  std::string output; // where to write; empty for the usual place
};

struct Kernel {
  std::string title;
  std::string directory;
};

// Both need an intent that has a Python, and overwrite only what cuenv wrote.
Kernel install_kernel(Host& host, const Intent& intent, const IdeOptions& options);
// Returns the wrapper's path.
std::string write_wrapper(Host& host, const Intent& intent, const IdeOptions& options);

// Where Jupyter looks for the user's kernels; empty without a home.
std::string kernels_directory(Host& host);

} // namespace cuenv
