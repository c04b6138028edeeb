#pragma once

#include "host/host.hpp"
#include "install/inventory.hpp"
#include "install/package_change.hpp"

// Asking an installer what a change to packages would do.

namespace cuenv {

// How far an installer may be asked what it would do.
enum class Trial {
  none,
  without_building, // to tell what a source package requires, an installer runs its setup.py
  wheels_only,      // the same in a project that is trusted, whose settings for uv then apply
  full,
};

struct Forecast {
  std::vector<Difference> differences;
  bool is_exact = false; // the installer has named every package that will change
  std::string obstacle;  // why only a full trial can tell, in words; may be empty
};

// What the installer says that it would do. Where it cannot be asked, what it is asked for. Throws,
// with its own words, if a full trial finds no way, or if its answer cannot be read.
Forecast preview(Host& host, const Environment& environment, const ChangePackages& change,
                 Trial trial);

// Whether the indexes of `change` have a wheel of a release that is installed.
bool has_published_wheel(Host& host, const Environment& environment, const ChangePackages& change,
                         const Package& package);

} // namespace cuenv
