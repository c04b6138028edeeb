#pragma once

#include "host/host.hpp"

namespace cuenv {

struct RemovedToolchain {
  std::string name;
  uint64_t bytes = 0;
};

// Removes the stored toolchain that `subject` means: its name, its path, or a profile that uses it.
RemovedToolchain uninstall(Host& host, const std::string& subject);

struct Cleaned {
  size_t views = 0;
  uint64_t bytes = 0; // of caches and unfinished installs
};

// Removes what only saves time, and what can never be used again.
Cleaned clean(Host& host);

} // namespace cuenv
