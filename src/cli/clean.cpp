#include "cli/options.hpp"
#include "cli/output.hpp"
#include "commands/removal.hpp"
#include "util/format.hpp"

namespace cuenv {

int command_clean(Host& host, const Options& /*options*/)
{
  const auto [views, bytes] = clean(host);
  print(sformat("removed {} unusable view{} and {} of caches and unfinished installs\n", views,
                views == 1 ? "" : "s", human_size(bytes)));
  return k_exit_ok;
}

} // namespace cuenv
