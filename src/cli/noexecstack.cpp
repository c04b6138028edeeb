#include "commands/noexecstack.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "util/format.hpp"

namespace cuenv {

int command_noexecstack(Host& host, const Options& options)
{
  const bool has_changed = clear_executable_stack(host, options.subject);
  print(sformat("{} {} for an executable stack\n", options.subject,
                has_changed ? "no longer asks" : "does not ask"));
  return k_exit_ok;
}

} // namespace cuenv
