#pragma once

#include "finding/fault.hpp"
#include "observe/evidence.hpp"

namespace cuenv {

// The fifth stage: what the rules of that scope find, in their order.
Faults judge(const Evidence& evidence, Scope scope = Scope::all);

// Makes a fault that the profile ignores a note, and lets none stop a package manager. `judge` does
// so with its own.
void adjust_severity(const Evidence& evidence, Fault& fault);

} // namespace cuenv
