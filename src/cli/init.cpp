#include "commands/init.hpp"
#include "cli/machines.hpp"
#include "cli/progress.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

std::string next_steps(const NewProject& project)
{
  if (project.needs_fix || project.needs_install) {
    return sformat("`cuenv {}{}`, then `cuenv lock`", project.needs_fix ? "fix" : "install",
                   project.machine ? " --for all" : "");
  }
  return project.has_pin ? "`cuenv lock`" : "start your job with `cuenv run COMMAND`";
}

} // namespace

int command_init(Host& host, const Options& options)
{
  Progress progress("looking at the project's frameworks");
  const NewProject project = create_project(host, options.profile, machines_from(host, options));
  progress.hide();
  print(sformat("wrote {}:\n\n{}\nnext: {}\n", project.path, project.content, next_steps(project)));
  return k_exit_ok;
}

} // namespace cuenv
