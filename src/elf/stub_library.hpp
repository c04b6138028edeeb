#pragma once

#include "util/text.hpp"

namespace cuenv {

// The bytes of a shared library for this processor, in which each of `functions` returns `status`.
std::string stub_library(const std::string& soname, const Strings& functions, uint16_t status);

} // namespace cuenv
