#include "python/conda_prefix.hpp"

#include "finding/package_change.hpp"
#include "python/distributions.hpp"
#include "version/requirement.hpp"

#include <algorithm>
#include <ranges>

namespace cuenv {
namespace {

// A record has the name, or an address that ends in it and perhaps in the platform. Only the name
// is kept, so that the user's mirror of that channel applies.
std::string channel_in(std::string_view record)
{
  const size_t start = std::min(search(record, "\"channel\":"), record.size());
  Strings parts = words(before(after(after(record.substr(start), ":"), "\""), "\""), "/");
  if (!parts.empty() && (parts.back().starts_with("linux-") || parts.back() == "noarch")) {
    parts.pop_back();
  }
  if (parts.size() >= 2 && parts[parts.size() - 2] == "pkgs") {
    return "defaults";
  }
  const bool is_plain = parts.size() == 1 || (parts.size() == 3 && parts[0].starts_with("http"));
  return is_plain && is_word(parts.back(), "-_") && parts.back()[0] != '-' ? parts.back() : "";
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
    const MappedFile record(host.open_file(package.record));
    add_files(host, package, record.bytes(), found);
    ++uses[channel_in(record.bytes())];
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
  std::ranges::copy(std::views::keys(uses), std::back_inserter(found.channels));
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
