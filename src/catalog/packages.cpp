#include "catalog/packages.hpp"

#include "catalog/files.hpp"
#include "host/directories.hpp"
#include "util/format.hpp"
#include "util/schema.hpp"

#include <span>
#include <tuple>

namespace cuenv {
namespace {

// The name and the text of each.
constexpr std::pair<const char*, const char*> k_built_in[] = {
#include "built_in_packages.inc"
};

// The files that the user or the site has added, by the name of their package.
std::map<std::string, std::string> added_files(Host& host)
{
  std::map<std::string, std::string> files;
  for (const std::string& directory : config_directories(host)) {
    for (const std::string& path : host.glob(directory, "cuenv/packages/*.toml")) {
      const std::string file = base_name(path);
      files.try_emplace(file.substr(0, file.rfind('.')), path);
    }
  }
  return files;
}

Strings frameworks_among(const std::vector<CatalogEntry>& entries)
{
  Strings names;
  for (const CatalogEntry& entry : entries) {
    if (entry.framework) {
      names.push_back(entry.name);
    }
  }
  return names;
}

void expect_known_framework(Host& host, const std::vector<CatalogEntry>& entries,
                            const CatalogEntry& entry, const std::string& path)
{
  const Strings names = frameworks_among(entries);
  if (!entry.built_on.empty() && !contains(names, entry.built_on)) {
    throw_at(path, parse_toml(read_toml_text(host, path), path)["built_on"],
             sformat("built_on cannot be \"{}\"", entry.built_on),
             did_you_mean(entry.built_on, names) + "use one of: " + join(names, ", "));
  }
}

std::vector<CatalogEntry> read_catalog(Host& host)
{
  std::vector<CatalogEntry> entries;
  const std::map<std::string, std::string> added = added_files(host);
  entries.reserve(added.size() + std::size(k_built_in));
  for (const auto& [name, path] : added) {
    entries.push_back(parse_catalog_entry(name, read_toml_text(host, path), path));
  }
  for (const auto& [name, text] : k_built_in) {
    if (!added.contains(name)) {
      entries.push_back(parse_catalog_entry(name, text, sformat("catalog/packages/{}.toml", name)));
    }
  }
  for (const CatalogEntry& entry : std::span(entries).first(added.size())) {
    expect_known_framework(host, entries, entry, added.at(entry.name));
  }
  std::ranges::sort(entries, {}, [&](const CatalogEntry& entry) {
    const int64_t rank = entry.framework ? entry.framework->rank : INT64_MAX;
    const bool is_built_in = !added.contains(entry.name);
    return std::tuple(rank, is_built_in, std::string_view(entry.name));
  });
  return entries;
}

} // namespace

CatalogEntry CatalogEntry::for_release(const Version& release) const
{
  const Version known =
      release ? Version{release[0], release[1], release[2]} : Version{INT32_MAX, 0, 0};
  const auto is_for_others = [&](const Row& row) {
    return row.releases && !row.releases->admits(known);
  };
  CatalogEntry entry = *this;
  std::erase_if(entry.builds, is_for_others);
  std::erase_if(entry.opens, is_for_others);
  std::erase_if(entry.choices, is_for_others);
  std::erase_if(entry.imports, is_for_others);
  std::erase_if(entry.tools, is_for_others);
  std::erase_if(entry.limits, is_for_others);
  return entry;
}

const std::vector<CatalogEntry>& package_catalog(Host& host)
{
  auto& entries = host.memo<std::vector<CatalogEntry>>();
  if (entries.empty()) {
    entries = read_catalog(host);
  }
  return entries;
}

Strings catalog_package_names(Host& host)
{
  Strings names = mapped(k_built_in, [](const auto& each) { return std::string(each.first); });
  for (const auto& [name, path] : added_files(host)) {
    append_unique(names, name);
  }
  return names;
}

Strings framework_names(Host& host)
{
  return frameworks_among(package_catalog(host));
}

const CatalogEntry* catalog_entry_named(Host& host, std::string_view name)
{
  return find_by(package_catalog(host), &CatalogEntry::name, name);
}

const CatalogEntry* catalog_entry_for(Host& host, const std::string& distribution)
{
  return find_where(package_catalog(host), [&](const CatalogEntry& entry) {
    return matches_any(distribution, entry.distributions);
  });
}

bool is_cpu_package(Host& host, const std::string& distribution)
{
  static const Strings names = catalog_file("cpu_packages")["names"].texts();
  return contains(names, distribution) && !catalog_entry_for(host, distribution);
}

} // namespace cuenv
