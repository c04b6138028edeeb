#include "python/conda_prefix.hpp"

#include "python/distributions.hpp"
#include "version/requirement.hpp"

namespace cuenv {
namespace {

// The name of a public channel, to which the user's settings for mirrors apply. Empty for any other
// address, which is among the user's own channels already.
std::string name_of_channel(const std::string& channel)
{
  Strings parts = words(channel, "/");
  if (has(channel, "://")) {
    const bool is_public = parts.size() > 2 && has(parts[1], ".anaconda.") && !has(channel, "/t/");
    parts.erase(parts.begin(), is_public ? parts.begin() + 2 : parts.end());
  }
  if (parts.empty() || !is_word(parts[0], "-_") || parts[0][0] == '-') {
    return {};
  }
  return parts[0] == "pkgs" ? "defaults" : parts[0];
}

// "name>=1,<2" or "name==1.2=build" for a dependency, which is a name, a version and a build.
std::string as_argument(const Strings& fields)
{
  if (fields.size() == 1) {
    return fields[0];
  }
  const bool has_relation = fields[1].find_first_of("<>=!~") == 0;
  return fields[0] + (has_relation ? "" : "==") + fields[1]
         + (fields.size() > 2 && !has_relation ? "=" + fields[2] : "");
}

void add_files(Host& host, const Package& package, std::string_view record, CondaPrefix& found)
{
  for (const std::string& file : conda_list(record, "files")) {
    const std::string_view top = before(after(file, "site-packages/"), "/");
    if (top.ends_with(".dist-info") || top.ends_with(".egg-info")) {
      found.distributions.try_emplace(normalize_package_name(before(top, "-")), package);
    } else if (is_library_name(file)) {
      const std::string path = path_join(found.prefix, file);
      found.libraries.try_emplace(path, package);
      if (!host.journal().entry(path).exists()) {
        found.lost_libraries.push_back(path);
      }
    }
  }
}

} // namespace

CondaPrefix CondaPrefix::at(Host& host, const std::string& prefix)
{
  CondaPrefix found{.prefix = host.real_path(prefix)};
  found.packages = conda_packages_in(host, found.prefix);
  std::map<std::string, int> uses; // of each channel
  for (const Package& package : found.packages) {
    const MappedFile record(open_record(host, package.record));
    add_files(host, package, record.bytes(), found);
    ++uses[name_of_channel(conda_text(record.bytes(), "channel"))];
    for (const std::string& dependency : conda_list(record.bytes(), "depends")) {
      const Strings fields = words(dependency);
      if (!fields.empty() && !fields[0].starts_with("__")
          && !find_package(found.packages, name_in(fields[0]))) {
        append_unique(found.absent_dependencies, as_argument(fields));
      }
    }
    if (is_one_of(package.name, {"cuda-version", "cudatoolkit"})) {
      found.cuda = Version::parse(package.version).first(2).text();
    }
  }
  uses.erase("");
  found.channels = mapped(uses, [](const auto& use) { return use.first; });
  std::ranges::sort(found.channels, {},
                    [&](const std::string& name) { return std::pair(-uses[name], name); });
  return found;
}

const Package* CondaPrefix::owner_of(const std::string& real_path) const
{
  const auto found = libraries.find(real_path);
  return found == libraries.end() ? nullptr : &found->second;
}

std::string conda_prefix_of(Host& host, const std::string& path)
{
  const std::string records =
      path.empty() ? "" : host.find_upward(host.real_path(path), "conda-meta");
  return records.empty() ? "" : dir_name(records);
}

} // namespace cuenv
