#include "repair/inventory.hpp"

#include "python/packages.hpp"

#include <algorithm>

namespace cuenv {

Inventory inventory_of(const Host& host, const std::string& prefix)
{
  Host now = host.anew();
  Inventory inventory;
  for (const std::string& site : now.glob(prefix, "lib*/python*/site-packages")) {
    for (const Package& wheel : wheels_in(now, site)) {
      inventory[wheel.name] = wheel.version;
    }
  }
  for (const Package& package : conda_packages_in(now, prefix)) {
    inventory["conda:" + package.name] = package.version + " " + package.build;
  }
  return inventory;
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
  std::vector<Difference> differences;
  for (const auto& [name, difference] : by_name) {
    if (difference.from != difference.to) {
      differences.push_back(difference);
    }
  }
  return differences;
}

} // namespace cuenv
