#pragma once

#include "host/host.hpp"
#include "python/packages.hpp"

// What conda's records say of one of its environments.

namespace cuenv {

struct CondaPrefix {
  static CondaPrefix at(Host& host, const std::string& prefix);

  // Null if no package records the file at this real path.
  const Package* owner_of(const std::string& real_path) const;

  std::string prefix; // real
  std::vector<Package> packages;
  Strings channels;                             // by name, the most used first
  std::map<std::string, Package> libraries;     // each library's owner, by its path
  std::map<std::string, Package> distributions; // each Python distribution's, by its name
  Strings lost_libraries;                       // recorded, and not on the disk
  Strings absent_dependencies;                  // each as conda is asked for it
  std::string cuda;                             // the release that its packages are for, if any
};

// The conda environment that a path lies in; empty if there is none.
std::string conda_prefix_of(Host& host, const std::string& path);

} // namespace cuenv
