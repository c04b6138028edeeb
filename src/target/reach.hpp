#pragma once

#include "host/host.hpp"
#include "target/target.hpp"

namespace cuenv {

// The modules that the command is shown to import, top-level names first.
struct Reach {
  Strings modules;
  Strings unverified; // what was not read, in words
};

// Reading can prove that a module is reached, and never that it is not.
//
// Depth::project uses what is already known of the target. Depth::installed reads on, through
// installed packages and the Python commands of a shell script, which can take many files.
Reach reach_of(Host& host, const Target& target, const Profile& profile, Depth depth);

} // namespace cuenv
