#pragma once

#include "gpu/other_machine.hpp"
#include "profile/project.hpp"

namespace cuenv {

struct NewProject {
  std::string path;
  std::string content;
  std::optional<Machine> machine; // what it is for, with its peers, if not for this one
  bool needs_fix = false;         // the pin is for another build than the installed one
  bool has_pin = false;           // there is a toolchain to install or to lock
  bool needs_install = false;
};

// Writes a cuenv.toml in the working directory for what its frameworks were built for, or for the
// build that runs on this machine where theirs does not. A known `profile` is built upon; any other
// name is the new profile's own. `machines`, if there are any, take this one's place, and go into
// the file. Never overwrites.
NewProject create_project(Host& host, const std::string& profile,
                          const std::vector<OtherMachine>& machines);

} // namespace cuenv
