#pragma once

#include "judge/roles.hpp"

// Fixes that several rules give.

namespace cuenv {

// cuenv install, for this profile.
Fix by_installing_toolchain(const Evidence& evidence);
// Commands for the target's Python environment, with the installer that it has.
Strings pip_install(const Evidence& evidence, const Strings& arguments);
Strings pip_uninstall(const Evidence& evidence, const Strings& names);
// The same release of a distribution again, and nothing else.
Fix by_reinstalling(const Evidence& evidence, const Package& package);
// An undamaged copy of a file.
Fix by_restoring(const Evidence& evidence, const std::string& real_path);
Fix by_adding_to_library_path(const Evidence& evidence, const std::string& directory);
// Keeps an object from being loaded the way it is.
Fix by_avoiding(const Evidence& evidence, const Simulation& simulation, const Object& object);
// `fix`, and the step that it needs where the environment is judged as it is.
Fix under_cuenv(const Evidence& evidence, const Fix& fix);

} // namespace cuenv
