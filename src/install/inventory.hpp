#pragma once

#include "python/packages.hpp"

// The packages of an environment, and how two lists of them differ.

namespace cuenv {

// Versions by name. One of conda's packages has its build after its version, and "conda:" before
// its name.
using Inventory = std::map<std::string, std::string>;

// As the disk is now.
Inventory inventory_of(const Host& host, const std::string& prefix);
// Those that no index could give back, each with its source in place of its version.
Inventory own_builds_of(const Host& host, const std::string& prefix);

// Every package with a record in an environment, or in a tree that is laid out as one.
std::vector<Package> packages_in(Host& host, const std::string& prefix);
std::string inventory_name(const Package& package);
// Such a name without its "conda:".
std::string_view package_of(std::string_view name);

// What becomes of one package. Equal versions stand for a reinstall.
struct Difference {
  bool operator==(const Difference&) const = default;

  std::string name;
  std::string from; // empty if it is added
  std::string to;   // empty if it is removed
};

std::vector<Difference> differences_between(const Inventory& first, const Inventory& second);

} // namespace cuenv
