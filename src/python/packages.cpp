#include "python/packages.hpp"

#include "util/format.hpp"
#include "version/requirement.hpp"

namespace cuenv {

std::string_view name_of(Package::Source source)
{
  return source == Package::Source::pypi ? "pypi" : "conda";
}

std::vector<Package> wheels_in(Host& host, const std::string& site)
{
  std::vector<Package> packages;
  for (const std::string& entry : host.list_directory(site)) {
    // pip renames what it is replacing to ~name.
    if ((entry.ends_with(".dist-info") || entry.ends_with(".egg-info")) && entry[0] != '~') {
      const std::string stem = entry.substr(0, entry.rfind('.'));
      size_t dash = stem.find('-');
      while (dash != std::string::npos && leading_number(stem.substr(dash + 1)).empty()) {
        dash = stem.find('-', dash + 1);
      }
      const std::string rest = dash == std::string::npos ? "" : stem.substr(dash + 1);
      packages.push_back({.name = normalize_package_name(stem.substr(0, dash)),
                          .version = std::string(before(rest, "-")),
                          .record = path_join(site, entry)});
    }
  }
  return packages;
}

std::vector<Package> conda_packages_in(Host& host, const std::string& prefix)
{
  std::vector<Package> packages;
  for (const std::string& path : host.glob(prefix, "conda-meta/*.json")) {
    const std::string file = base_name(path);
    Strings parts = split(file.substr(0, file.rfind('.')), "-");
    if (parts.size() >= 3) {
      Package package{.source = Package::Source::conda,
                      .version = parts[parts.size() - 2],
                      .build = parts.back(),
                      .record = path};
      parts.resize(parts.size() - 2);
      package.name = join(parts, "-");
      packages.push_back(std::move(package));
    }
  }
  return packages;
}

const Package* find_package(const std::vector<Package>& packages, std::string_view name)
{
  return find_by(packages, &Package::name, name);
}

bool is_wheel_of(std::string_view name, std::string_view plain_name)
{
  const std::string lead = sformat("{}-cu", plain_name);
  return name == plain_name || (name.starts_with(lead) && parse_integer(name.substr(lead.size())));
}

} // namespace cuenv
