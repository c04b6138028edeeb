#include "cli/options.hpp"
#include "cli/output.hpp"
#include "provision/new_project.hpp"
#include "util/format.hpp"

namespace cuenv {

int command_init(Host& host, const Options& options)
{
  const ProjectFile file = create_project(host, options.profile);
  print(sformat("wrote {}:\n\n{}\nnext: `cuenv install`, then `cuenv lock`\n", file.path,
                file.content));
  return k_exit_ok;
}

} // namespace cuenv
