#pragma once

#include "host/environment.hpp"

namespace cuenv {

// What a job's variables tell the driver's compiler, which turns PTX into machine code.
struct PtxJit {
  static PtxJit in(const Environment& environment);
  // All that `in` may read.
  static const Strings& variables();

  std::string forced_by;   // the variable that makes the driver ignore machine code, if one does
  std::string disabled_by; // the one that forbids it to compile, if one does
};

} // namespace cuenv
