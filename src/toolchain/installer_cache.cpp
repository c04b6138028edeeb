#include "toolchain/installer_cache.hpp"

#include "host/process.hpp"
#include "python/package_tools.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace cuenv {
namespace {

Strings with(Strings command, const Strings& arguments)
{
  append(command, arguments);
  return command;
}

// Empty if it fails.
std::string output_of(const Strings& command, const Environment& environment)
{
  constexpr int k_patience_seconds = 60;
  constexpr size_t k_longest_answer = 1 << 20;
  const Exit exit = run_child({.program = command[0],
                               .arguments = apart_from_working_directory(command),
                               .environment = environment,
                               .patience_seconds = k_patience_seconds,
                               .output_kept = k_longest_answer});
  return exit.ok() ? exit.output : "";
}

Strings caches_of_conda(const Strings& conda, const Environment& environment)
{
  // Warnings may come before the document.
  const std::string output = output_of(with(conda, {"info", "--json"}), environment);
  const Value info = parse_json(output.substr(std::min(output.find('{'), output.size())));
  return info[info["pkgs_dirs"].is_null() ? "package cache" : "pkgs_dirs"].texts();
}

Strings caches_of_wheels(const Strings& installer, const Environment& environment)
{
  Strings lines = words(output_of(with(installer, {"cache", "dir"}), environment), "\r\n");
  std::erase_if(lines, [](const std::string& line) { return !line.starts_with('/'); });
  return lines;
}

void measure(const std::string& path, int64_t since_ns, CacheGrowth& growth)
{
  const Stamp stamp = stamp_now(path, FinalLink::kept);
  if (stamp.is_directory()) {
    for (const std::string& name : list_directory_now(path)) {
      measure(path_join(path, name), since_ns, growth);
    }
  } else if (struct stat info{};
             stamp.is_file() && stamp.changed_ns >= since_ns && lstat(path.c_str(), &info) == 0) {
    growth.bytes += stamp.size;
    growth.linked_bytes += info.st_nlink > 1 ? stamp.size : 0;
  }
}

} // namespace

std::string CacheGrowth::describe() const
{
  return sformat(
      "{} keeps {} of this install in its cache at {}{}; `{}` empties that cache, and the "
      "toolchain stays whole",
      installer, human_size(bytes), directory,
      linked_bytes == 0
          ? ""
          : sformat(", of which {} is linked and takes no more room", human_size(linked_bytes)),
      shell_words(cleaner));
}

std::vector<CacheGrowth> growth_of_caches(const Recipe& recipe, const Installers& installers,
                                          const Environment& environment, int64_t since_ns)
{
  std::vector<CacheGrowth> grown;
  const auto add = [&](const std::string& installer, const Strings& caches,
                       const Strings& cleaner) {
    for (const std::string& directory : caches) {
      CacheGrowth growth{.installer = installer, .directory = directory, .cleaner = cleaner};
      measure(directory + "/", since_ns, growth);
      if (growth.bytes > 0) {
        grown.push_back(std::move(growth));
      }
    }
  };
  if (const Strings& conda = installers.conda; !recipe.conda.empty()) {
    add(base_name(conda[0]), caches_of_conda(conda, environment),
        with(conda, {"clean", "--all", "--yes"}));
  }
  if (const Strings& wheels = installers.wheels; !recipe.wheels.empty()) {
    const bool is_uv = base_name(wheels[0]) == "uv";
    add(is_uv ? "uv" : "pip", caches_of_wheels(wheels, environment),
        with(wheels, {"cache", is_uv ? "clean" : "purge"}));
  }
  return grown;
}

} // namespace cuenv
