#pragma once

#include "util/text.hpp"

// NVIDIA's wheels have no stub of the driver, without which nothing links with -lcuda.

namespace cuenv {

// The names under which the driver exports what these headers declare.
Strings driver_functions(std::string_view headers);

// A libcuda.so that has those functions. As in NVIDIA's own, each answers that it is a stub.
std::string driver_stub(std::string_view headers);

} // namespace cuenv
