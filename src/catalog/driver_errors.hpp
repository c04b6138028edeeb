#pragma once

#include "finding/code.hpp"

namespace cuenv {

// What a status of the CUDA driver usually means, from catalog/driver_errors.toml.
struct DriverError {
  int status;
  std::string name;
  Code code;
  std::string cause;
  // What to do about it, under the file's own keys.
  std::string administrator;
  std::string needs;
  std::string fix;
  std::string remark;
};

// Null for a status that is not listed.
const DriverError* driver_error(int status);

} // namespace cuenv
