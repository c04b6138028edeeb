#include "commands/leftovers.hpp"

#include "commands/ide.hpp"
#include "host/directories.hpp"
#include "profile/project.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

// The first release wrote to .cuenv-XXXXXX. A user's file may have such a name too, so in a
// directory that cuenv does not have to itself, only an empty one goes.
uint64_t remove_those_of_first_release(Host& host, const std::string& directory, bool is_own)
{
  uint64_t freed = 0;
  for (const std::string& path : host.glob(directory, ".cuenv-??????")) {
    const Stamp stamp = stamp_now(path, FinalLink::kept);
    if (!stamp.is_file() || stamp.owner != geteuid()) {
      continue;
    }
    const bool looks_random = lowercase(base_name(path)) != base_name(path);
    const bool is_spare = is_own || (looks_random && stamp.size == 0);
    freed += is_spare && unlink(path.c_str()) == 0 ? stamp.size : 0;
  }
  return freed;
}

// Empty outside a project, and where the working directory has been removed.
std::string project_directory(Host& host)
{
  return stamp_now(link_text("/proc/self/cwd")).is_directory() ? Project::find_directory(host) : "";
}

Strings own_directories(Host& host)
{
  Strings directories{private_directory(host, "cuenv")};
  for (const auto& [top, pattern] : {std::pair(data_home(host), "cuenv/trust"),
                                     {data_home(host), "cuenv/ide/*/bin"},
                                     {state_home(host), "cuenv/fixes/*"},
                                     {kernels_directory(host), "cuenv-*"},
                                     {project_directory(host), ".cuenv/*/bin"},
                                     {project_directory(host), ".cuenv"}}) {
    append(directories, top.empty() ? Strings() : host.glob(top, pattern));
  }
  return directories;
}

} // namespace

uint64_t remove_leftovers(Host& host)
{
  uint64_t freed = 0;
  const auto sweep = [&](const std::string& directory, bool is_own) {
    if (host.is_directory(directory)) {
      freed += remove_unfinished_files(directory)
               + remove_those_of_first_release(host, directory, is_own);
    }
  };
  for (const std::string& directory : own_directories(host)) {
    sweep(directory, true);
  }
  for (const std::string& directory :
       {std::string("."), project_directory(host), config_home(host) + "/cuenv/profiles"}) {
    sweep(directory, false);
  }
  return freed;
}

} // namespace cuenv
