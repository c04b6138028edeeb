#pragma once

#include "observe/evidence.hpp"

// The companions that the simulated processes load: NCCL, cuSPARSELt, NVSHMEM and their kin. Left
// out are a wheel's private copies, and what is only tried and happens to be on this machine.

namespace cuenv {

// Each build once, sorted.
std::vector<LockedCompanion> companions_to_lock(Host& host, const Evidence& evidence);
// "SONAME: locked …, found … at REAL_PATH" for each file that is no locked build of a locked
// companion. One that does not load, or that the lock does not know, is no drift.
std::vector<DriftedCompanion> drift_in_companions(Host& host, const Evidence& evidence,
                                                  const LockEntry& entry);

} // namespace cuenv
