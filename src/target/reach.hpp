#pragma once

#include "host/host.hpp"
#include "target/target.hpp"

namespace cuenv {

// The top-level modules that the command is shown to import. Reading can prove that a module is
// reached, and never that it is not.
//
// Depth::project uses what is already known of the target. Depth::installed reads on, through
// installed packages and the Python commands of a shell script, which can take many files.
Strings reached_modules(Host& host, const Target& target, const Profile& profile, Depth depth);

} // namespace cuenv
