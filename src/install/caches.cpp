#include "install/caches.hpp"

#include "install/driver.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

#include <sys/stat.h>

namespace cuenv {
namespace {

Strings caches_of(Host& host, const PackageTool& tool, const Environment& environment)
{
  if (tool.kind == PackageTool::Kind::conda) {
    // Warnings may come before the document.
    const std::string output =
        ask_installer(host, tool.with({"info", "--json"}), environment).output;
    const Value info = parse_json(output.substr(std::min(output.find('{'), output.size())));
    return info[info["pkgs_dirs"].is_null() ? "package cache" : "pkgs_dirs"].texts();
  }
  const Exit exit = ask_installer(host, tool.with({"cache", "dir"}), environment);
  return filtered(words(exit.ok() ? exit.output : "", "\r\n"),
                  [](const std::string& line) { return line.starts_with('/'); });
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

std::vector<CacheGrowth> growth_of_caches(Host& host, const Recipe& recipe,
                                          const Installers& installers,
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
  if (const PackageTool& conda = installers.conda; !recipe.conda.empty()) {
    add(base_name(conda.program[0]), caches_of(host, conda, environment),
        conda.with({"clean", "--all", "--yes"}));
  }
  if (const PackageTool& tool = installers.wheels; !recipe.wheels.empty()) {
    add(tool.is_uv() ? "uv" : "pip", caches_of(host, tool, environment),
        tool.with({"cache", tool.is_uv() ? "clean" : "purge"}));
  }
  return grown;
}

} // namespace cuenv
