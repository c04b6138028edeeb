#pragma once

#include "util/value.hpp"

namespace cuenv {

// catalog/NAME.toml, as it was built into the program.
Value catalog_file(std::string_view name);

} // namespace cuenv
