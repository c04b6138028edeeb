#pragma once

#include "toolchain/lock.hpp"

namespace cuenv {

// What `cuenv lock --update` can still use of a lock, whatever has happened to it.
struct RecoveredLock {
  // Throws only for a lock in a newer format.
  static RecoveredLock from(const std::string& text, const std::string& file);

  Lock lock;
  std::vector<Lock::Place> disputed; // where the sides of a merge differ; the first side is kept
  bool had_conflict = false;
  bool is_damaged = false; // entries may be lost
};

} // namespace cuenv
