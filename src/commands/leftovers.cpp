#include "commands/leftovers.hpp"

#include "commands/ide.hpp"
#include "host/directories.hpp"
#include "profile/project.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

// Empty outside a project, and where the working directory has been removed.
std::string project_directory(Host& host)
{
  return stamp_now(link_text("/proc/self/cwd")).is_directory() ? Project::find_directory(host) : "";
}

} // namespace

uint64_t remove_leftovers(Host& host)
{
  const std::string project = project_directory(host);
  Strings directories{private_directory(host, "cuenv"), ".", project};
  for (const auto& [top, pattern] : {std::pair(data_home(host), "cuenv/trust"),
                                     {data_home(host), "cuenv/ide/*/bin"},
                                     {state_home(host), "cuenv/fixes/*"},
                                     {config_home(host), "cuenv/profiles"},
                                     {kernels_directory(host), "cuenv-*"},
                                     {project, ".cuenv/*/bin"},
                                     {project, ".cuenv"}}) {
    append(directories, top.empty() ? Strings() : host.glob(top, pattern));
  }
  uint64_t freed = 0;
  for (const std::string& directory : directories) {
    freed += remove_unfinished_files(directory);
  }
  return freed;
}

} // namespace cuenv
