#pragma once

#include "host/host.hpp"
#include "verify/facts.hpp"

namespace cuenv {

struct TargetRequest {
  Strings command; // empty: the Python environment alone
  Command::Libraries libraries = Command::Libraries::refused;
  std::string default_python; // the interpreter to assume when there is no command
};

// What the command will start in `environment`, and the frameworks that it can import.
Target find_target(Host& host, const TargetRequest& request, const Environment& environment);

// The interpreter of the profile's `python`, else of the active environment, else of the project's
// .venv, else the first on PATH. Empty if there is none.
std::string default_python(Host& host, const Profile& profile, const std::string& project_directory,
                           const Environment& environment);

// The profile's `python` as a prefix; it may also name the interpreter or bin/.
std::string python_prefix(Host& host, const Profile& profile);

} // namespace cuenv
