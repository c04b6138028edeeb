#pragma once

#include "target/command.hpp"

// Commands that only manage packages, and so have to run whatever is broken.

namespace cuenv {

// What the program `name` does with these arguments. Shells and wrappers are not looked into.
PackageWork repair_by_program(const std::string& name, const Strings& arguments);

// The same for the program `name` with the command's arguments. A shell repairs if its script does,
// and starts nothing else that could need a GPU.
PackageWork repair_by(Host& host, const std::string& name, const Command& command);

// Whether some arguments would make the program a repair.
bool may_repair(const std::string& name);

} // namespace cuenv
