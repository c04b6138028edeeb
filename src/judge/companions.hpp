#pragma once

#include "observe/evidence.hpp"

namespace cuenv {

// The part of `check_lock` that is about NCCL and its kin: a finding for each that has drifted.
void add_companion_drift(const Evidence& evidence, Findings& findings);

} // namespace cuenv
