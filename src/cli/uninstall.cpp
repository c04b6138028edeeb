#include "cli/options.hpp"
#include "cli/output.hpp"
#include "commands/removal.hpp"
#include "toolchain/store.hpp"
#include "util/format.hpp"

namespace cuenv {

int command_uninstall(Host& host, const Options& options)
{
  Host target = with_store(host, options.store);
  const RemovedToolchain removed = uninstall(target, options.subject);
  print(sformat("removed {} ({})\n", removed.name, human_size(removed.bytes)));
  return k_exit_ok;
}

} // namespace cuenv
