#include "cli/machines.hpp"
#include "provision/new_project.hpp"
#include "util/format.hpp"

namespace cuenv {

int command_init(Host& host, const Options& options)
{
  const NewProject project = create_project(host, options.profile, machines_from(host, options));
  print(sformat("wrote {}:\n\n{}\nnext: `cuenv {}{}`, then `cuenv lock`\n", project.path,
                project.content, project.needs_fix ? "fix" : "install",
                project.machine ? " --for all" : ""));
  return k_exit_ok;
}

} // namespace cuenv
