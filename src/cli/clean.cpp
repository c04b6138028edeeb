#include "cli/options.hpp"
#include "cli/output.hpp"
#include "host/cache_file.hpp"
#include "host/host.hpp"
#include "toolchain/store.hpp"
#include "toolchain/view.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {

int command_clean(Host& host, const Options& /*options*/)
{
  uint64_t freed = 0;
  for (const char* kind : {"/launches", "/smoke"}) {
    if (const std::string directory = cache_directory(host); !directory.empty()) {
      freed += disk_usage(directory + kind);
      remove_tree(directory + kind);
    }
  }
  // While an install runs, what looks like remains is its work.
  if (const Descriptor turn =
          host.is_directory(store_directory(host)) ? lock_store(host, false) : Descriptor()) {
    freed += sweep_store(host);
  }
  const size_t views = remove_dead_views(host);
  print(sformat("removed {} unusable view{} and {} of caches and unfinished installs\n", views,
                views == 1 ? "" : "s", human_size(freed)));
  return k_exit_ok;
}

} // namespace cuenv
