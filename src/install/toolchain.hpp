#pragma once

#include "install/installers.hpp"
#include "toolchain/recipe.hpp"

// Fetching a toolchain into a directory of its own.

namespace cuenv {

// The commands that put the recipe into `work`/root, with their leavings elsewhere in `work`.
std::vector<Strings> install_commands(const Recipe& recipe, const Installers& installers,
                                      const std::string& work);

// Runs them, with their output on stderr. Returns the wheels' checksums where the installer tells.
FileMap run_installers(Host& host, const Recipe& recipe, const Installers& installers,
                       const std::string& work, Environment environment);

} // namespace cuenv
