#pragma once

#include "util/text.hpp"

// The facts of catalog/modules.toml.

namespace cuenv {

// Whether a top-level module may be compiled into Python itself.
bool may_be_built_in(const std::string& module);

// The requirement that brings a common module; empty for any other.
std::string requirement_for_module(const std::string& module);

// The software that a library is part of, in words; empty if it is not known.
std::string software_with(const std::string& library);

// The twin of a distribution that does without this library of a desktop's; empty if there is none.
std::string headless_twin_of(const std::string& distribution, const std::string& library);

} // namespace cuenv
