#pragma once

#include "observe/evidence.hpp"

namespace cuenv {

// A library of the target's closure.
struct Library {
  std::string name;
  std::string path; // real; empty if it is missing
  std::string needed_by;
  Via via = Via::none;
};

// In load order, each once.
std::vector<Library> libraries_of(const Evidence& evidence);

} // namespace cuenv
