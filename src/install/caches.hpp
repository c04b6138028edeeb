#pragma once

#include "install/toolchain.hpp"

namespace cuenv {

// What an install has left with an installer.
struct CacheGrowth {
  // How much it is, and how to free it.
  std::string describe() const;

  std::string installer; // its name
  std::string directory;
  uint64_t bytes = 0;
  uint64_t linked_bytes = 0; // of those, in files that are the toolchain's too
  Strings cleaner;           // the command that empties the cache
};

// The files in the caches of the recipe's installers that were written since `since_ns`, by the
// file system's clock. A cache that has not grown, or that its installer does not name, is left
// out.
std::vector<CacheGrowth> growth_of_caches(Host& host, const Recipe& recipe,
                                          const Installers& installers,
                                          const Environment& environment, int64_t since_ns);

} // namespace cuenv
