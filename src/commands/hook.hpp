#pragma once

#include "host/host.hpp"

// What a shell's environment should become. Nothing here runs the probe or anything of a project's.

namespace cuenv {

struct ShellUpdate {
  Environment::Changes changes;
  Strings messages;
  bool ok = true;
};

// At each prompt. It does nothing, and quickly, while nothing that it watches has changed.
ShellUpdate update_at_prompt(Host& host);
// An empty name stands for the default profile.
ShellUpdate activate(Host& host, const std::string& profile);
ShellUpdate deactivate(Host& host);

} // namespace cuenv
