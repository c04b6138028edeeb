#pragma once

#include "fix/finding.hpp"
#include "toolchain/lock.hpp"

namespace cuenv {

struct LockRequest {
  std::string profile;         // empty: all of the project's
  bool only_checks = false;    // write nothing, and fail on drift or a missing entry
  bool selects_afresh = false; // as if there were no lock
  std::string directory;       // the project's; empty: the one at or above the working directory
};

struct LockResult {
  std::vector<std::pair<std::string, LockEntry>> locked; // by profile
  Findings findings;
};

// Records, or checks, the toolchains of a project.
LockResult lock_project(Host& host, const LockRequest& request);

} // namespace cuenv
