#pragma once

#include "util/descriptor.hpp"

#include <chrono>
#include <string>

// Taking turns with other processes. A lock is exclusive, and ends with its descriptor or its
// process. Where the file system has no locks, the caller goes on as if it had one.

namespace cuenv {

// No descriptor if the lock is still taken after `patience`, or as soon as its holder is seen to be
// stopped, as by Ctrl-Z. Throws if the file cannot be created.
Descriptor lock_file(const std::string& path, std::chrono::seconds patience);

// For work that must not go on without the lock. It waits for up to an hour, and then throws; at
// once, if the holder is stopped. `rival` is what holds such a lock, as in "another install".
Descriptor expect_lock(const std::string& path, const std::string& rival);

} // namespace cuenv
