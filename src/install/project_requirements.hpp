#pragma once

#include "host/host.hpp"
#include "version/requirement.hpp"

namespace cuenv {

// What the requirements.txt and the pyproject.toml in a directory ask for by name and version. A
// line with an address, an option or a marker is passed over, and so is a file that cannot be read.
std::vector<Requirement> project_requirements(Host& host, const std::string& directory);

} // namespace cuenv
