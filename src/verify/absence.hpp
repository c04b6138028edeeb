#pragma once

#include "verify/facts.hpp"

namespace cuenv {

// What the disk shows of a library that does not resolve.
struct Absence {
  Strings copies;                   // files of that name, off the search path
  std::optional<Package> lost_from; // a distribution that records the file, which is gone
  std::string required_wheel;       // has it, is required by the package that asks, and is absent
};

Absence absence_of(const Facts& facts, const Role& role, const std::string& requested);

} // namespace cuenv
