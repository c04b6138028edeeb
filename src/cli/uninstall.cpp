#include "cli/report.hpp"
#include "profile/catalog.hpp"
#include "toolchain/store.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The stored toolchain that `subject` means: its name, its path, or a profile that uses it.
std::string toolchain_named(Host& host, const std::string& subject, const Strings& stored)
{
  if (contains(stored, subject)) {
    return subject;
  }
  if (has(subject, "/")) {
    return stored_name_of(host, subject);
  }
  if (subject.empty() || !contains(Catalog(host, Project::find(host)).names(), subject)) {
    return {};
  }
  const Launch launch(host, {.profile = subject, .may_lack_python = true});
  const Toolchain* toolchain = launch.facts().toolchain();
  return toolchain ? stored_name_of(host, toolchain->cuda->root) : "";
}

} // namespace

int command_uninstall(Host& host, const Options& options)
{
  const Strings stored = stored_toolchains(host);
  const std::string name = toolchain_named(host, options.subject, stored);
  if (!contains(stored, name)) {
    throw bad_input(
        options.subject.empty()
            ? "name a toolchain, or a profile that uses it"
            : sformat("\"{}\" leads to no toolchain that cuenv installed", options.subject),
        stored.empty()
            ? "there is none to remove"
            : did_you_mean(options.subject, stored) + "it installed: " + join(stored, ", "));
  }
  const Descriptor turn = lock_store(host, true);
  const uint64_t size = disk_usage(path_join(store_directory(host), name));
  remove_from_store(host, name);
  print(sformat("removed {} ({})\n", name, human_size(size)));
  return k_exit_ok;
}

} // namespace cuenv
