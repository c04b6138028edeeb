#pragma once

#include "finding/fault.hpp"
#include "observe/evidence.hpp"

namespace cuenv {

// The part of `check_lock` that is about NCCL and its kin: a fault for each that has drifted.
void add_companion_drift(const Evidence& evidence, Faults& faults);

// Null unless the companion came in a wheel that the environment has, in whichever version.
const Package* installed_wheel(const Evidence& evidence, const LockedCompanion& companion);
bool has_locked_wheel(const Evidence& evidence, const LockedCompanion& companion);

} // namespace cuenv
