#pragma once

#include "host/host.hpp"

// The packages of an environment, and how two lists of them differ.

namespace cuenv {

// Versions by name. One of conda's packages has its build after its version, and "conda:" before
// its name.
using Inventory = std::map<std::string, std::string>;

// As the disk is now.
Inventory inventory_of(const Host& host, const std::string& prefix);

// What becomes of one package. Equal versions stand for a reinstall.
struct Difference {
  bool operator==(const Difference&) const = default;

  std::string name;
  std::string from; // empty if it is added
  std::string to;   // empty if it is removed
};

std::vector<Difference> differences_between(const Inventory& first, const Inventory& second);

} // namespace cuenv
