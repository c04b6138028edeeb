#pragma once

#include "version/version.hpp"

#include <map>

// What each CUDA release needs and ships, from catalog/releases.toml.

namespace cuenv {

struct Release {
  Version cuda;                              // major and minor
  Version own_driver;                        // the first that runs all of it
  int ptx = 0;                               // 84 for ISA 8.4
  Version update;                            // its last one, where that has wheels
  std::map<std::string, std::string> wheels; // that update's: "cublas" to its version
};

// Oldest first.
const std::vector<Release>& releases();
// The oldest release that has a whole set of packages there.
Version first_on_pypi();
Version first_on_conda_forge();
// The row of `cuda`'s major and minor; null if there is none.
const Release* release_of(const Version& cuda);
// The part of a version that a build is tied to: X.Y before CUDA 11, and X from then on.
Version series_of(const Version& cuda);
// The oldest driver that runs `cuda` at all; unknown for an unknown major.
Version driver_floor(const Version& cuda);
// Whether a driver is `least` or later. A branch alone, such as 525, stands for its last release.
bool is_driver_at_least(const Version& driver, const Version& least);
// From "535", "R535" or "550.54.15". Throws bad input for anything else.
Version parse_driver_version(std::string_view text);
// The newest listed CUDA that a driver runs in full; unknown for one older than all.
Version cuda_of_driver(const Version& driver);
// Whether a driver that runs `ceiling` in full runs `cuda` at all.
bool runs_on_ceiling(const Version& cuda, const Version& ceiling);
// The newest PTX that a driver which runs `ceiling` compiles; 0 if that is unknown.
int ptx_of_ceiling(const Version& ceiling);

} // namespace cuenv
