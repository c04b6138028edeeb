#pragma once

#include "finding/finding.hpp"

namespace cuenv {

// What a status of the CUDA driver usually means, from catalog/driver_errors.toml.
struct DriverError {
  int status;
  std::string name;
  Code code;
  std::string cause;
  Fix fix;
};

// Null for a status that is not listed.
const DriverError* driver_error(int status);

} // namespace cuenv
