#pragma once

#include "observe/evidence.hpp"

namespace cuenv {

// Which rules are applied. Each scope includes those before it.
enum class Scope {
  toolchain, // whether there is one, and the locked one
  probe,     // what bears on the probe's computing on the GPU
  all,
};

// Changes the fixes of what the rules have found, before the findings of one cause are merged.
using Revision = void (*)(const Evidence&, Findings&);

// The fifth stage: one finding for each cause, worst first.
Findings judge(const Evidence& evidence, Scope scope = Scope::all, Revision revise = nullptr);

// The last step of `judge`, for findings that were made or added to elsewhere. It turns those that
// the profile ignores into notes, lets none block a repair, and leaves one for each cause.
Findings settle(const Evidence& evidence, Findings findings);

} // namespace cuenv
