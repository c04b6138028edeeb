#pragma once

#include "profile/project.hpp"

namespace cuenv {

struct NewProject {
  std::string path;
  std::string content;
  bool needs_fix = false; // the pin is for another build than the installed one
};

// Writes a cuenv.toml in the working directory for what its frameworks were built for, or for the
// build that runs on this machine where theirs does not. A known `profile` is built upon; any other
// name is the new profile's own. Never overwrites.
NewProject create_project(Host& host, const std::string& profile);

} // namespace cuenv
