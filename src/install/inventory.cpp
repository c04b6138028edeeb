#include "install/inventory.hpp"

#include "python/conda_prefix.hpp"
#include "python/own_builds.hpp"

namespace cuenv {

std::vector<Package> packages_in(Host& host, const std::string& prefix)
{
  std::vector<Package> packages = conda_packages_in(host, prefix);
  for (const std::string& site : host.glob(prefix, "lib*/python*/site-packages")) {
    // lib64 is often a link to lib, and so is conda's python3.1 to python3.11.
    const std::string python = dir_name(site);
    if (link_text(dir_name(python)) != "lib" && !link_text(python).starts_with("python")) {
      append(packages, eggs_in(host, site));
      append(packages, wheels_in(host, site));
    }
  }
  return packages;
}

std::string inventory_name(const Package& package)
{
  return (package.source == Package::Source::conda ? "conda:" : "") + package.name;
}

std::string_view package_of(std::string_view name)
{
  return name.substr(name.find(':') + 1);
}

Inventory inventory_of(const Host& host, const std::string& prefix)
{
  Host now = host.anew();
  Inventory inventory;
  for (const Package& package : packages_in(now, prefix)) {
    const std::string version = package.version.empty() ? "develop" : package.version;
    inventory[inventory_name(package)] =
        package.build.empty() ? version : version + " " + package.build;
  }
  return inventory;
}

Inventory own_builds_of(const Host& host, const std::string& prefix)
{
  Host now = host.anew();
  const CondaPrefix conda = CondaPrefix::at(now, prefix);
  Inventory builds;
  for (const Package& package : packages_in(now, prefix)) {
    // conda's own builds leave an .egg-info too.
    const bool is_condas = package.source == Package::Source::pypi
                           && !package.record.ends_with(".dist-info")
                           && conda.distributions.contains(package.name);
    if (std::string source = is_condas ? "" : own_source_of(now, package); !source.empty()) {
      builds[inventory_name(package)] = std::move(source);
    }
  }
  return builds;
}

std::vector<Difference> differences_between(const Inventory& first, const Inventory& second)
{
  std::map<std::string, Difference> by_name;
  for (const auto& [name, version] : first) {
    by_name[name] = {name, version, ""};
  }
  for (const auto& [name, version] : second) {
    by_name.try_emplace(name, Difference{name}).first->second.to = version;
  }
  return filtered(mapped(by_name, [](const auto& entry) { return entry.second; }),
                  [](const Difference& each) { return each.from != each.to; });
}

} // namespace cuenv
