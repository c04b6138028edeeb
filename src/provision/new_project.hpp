#pragma once

#include "profile/project.hpp"

namespace cuenv {

// Writes a cuenv.toml in the working directory for what its frameworks were built for, and returns
// it. A known `profile` is built upon; any other name is the new profile's own. Never overwrites.
ProjectFile create_project(Host& host, const std::string& profile);

} // namespace cuenv
