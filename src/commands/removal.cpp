#include "commands/removal.hpp"

#include "commands/leftovers.hpp"
#include "host/cache_file.hpp"
#include "plan/select.hpp"
#include "profile/known_profiles.hpp"
#include "toolchain/store.hpp"
#include "toolchain/view.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

// The stored toolchain's path, in whichever store; empty if the subject leads to none.
std::string toolchain_named(Host& host, const std::string& subject)
{
  if (has(subject, "/")) {
    return stored_toolchain_of(host, subject);
  }
  for (const std::string& path : entries_of_store(host)) {
    if (base_name(path) == subject) {
      return path;
    }
  }
  if (subject.empty() || !contains(KnownProfiles(host, Project::find(host)).names(), subject)) {
    return {};
  }
  const Intent intent =
      resolve(host, {.profile = subject, .project = Project::find(host), .may_lack_python = true});
  const std::optional<Toolchain> toolchain = select(host, intent).toolchain;
  const std::string path = toolchain ? stored_toolchain_of(host, toolchain->cuda.root) : "";
  return path.empty() && toolchain && toolchain->compiler
             ? stored_toolchain_of(host, toolchain->compiler->root)
             : path;
}

} // namespace

RemovedToolchain uninstall(Host& host, const std::string& subject)
{
  const Strings stored = stored_toolchains(host);
  const std::string path = toolchain_named(host, subject);
  const std::string name = base_name(path);
  if (const std::string store = dir_name(path); !path.empty() && store != store_directory(host)) {
    throw bad_input(
        sformat("{} is in the site's store, which others may use", path),
        sformat("whoever keeps that store removes it with `cuenv uninstall --store {} {}`",
                shell_word(dir_name(dir_name(store))), shell_word(name)));
  }
  if (!contains(stored, name)) {
    throw bad_input(subject.empty()
                        ? "name a toolchain, or a profile that uses it"
                        : sformat("\"{}\" leads to no toolchain that cuenv installed", subject),
                    stored.empty() ? "there is none to remove"
                                   : did_you_mean(subject, stored)
                                         + "cuenv has installed: " + join(stored, ", "));
  }
  const Descriptor turn = lock_store(host, IfTaken::wait);
  const uint64_t size = disk_usage(path_join(store_directory(host), name));
  remove_from_store(host, name);
  return {name, size};
}

Cleaned clean(Host& host)
{
  uint64_t freed = remove_leftovers(host);
  // The directories stay, since a launch may be writing there.
  for (const char* kind : {"/launches", "/smoke", "/scratch"}) {
    const std::string directory = cache_directory(host).empty() ? "" : cache_directory(host) + kind;
    for (const std::string& name : list_directory_now(directory)) {
      freed += disk_usage(path_join(directory, name));
      remove_tree(path_join(directory, name));
    }
  }
  // While an install runs, what looks like remains is its work.
  if (const Descriptor turn = host.is_directory(store_directory(host))
                                  ? lock_store(host, IfTaken::give_up)
                                  : Descriptor()) {
    freed += sweep_store(host);
  }
  return {remove_dead_views(host), freed};
}

} // namespace cuenv
