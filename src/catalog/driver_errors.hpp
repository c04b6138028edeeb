#pragma once

#include "finding/finding.hpp"

namespace cuenv {

// What a status of the CUDA driver usually means.
struct DriverError {
  int status;
  std::string_view name;
  Code code;
  std::string_view cause;
  std::string_view fix;
};

// Null for a status that is not listed.
const DriverError* driver_error(int status);

} // namespace cuenv
