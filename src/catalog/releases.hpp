#pragma once

#include "version/version.hpp"

// What each CUDA release needs and ships. A release that is not listed follows its major's rules.

namespace cuenv {

struct Release {
  int major;
  int minor;
  const char* own_driver; // the first that runs all of it
  int ptx;                // 84 for ISA 8.4
  int oldest_capability;  // 35 for compute capability 3.5
  int newest_capability;

  Version version() const { return {major, minor}; }
};

// Oldest first.
const std::vector<Release>& releases();
// The row of `cuda`'s major and minor; null if there is none.
const Release* release_of(const Version& cuda);
// The part of a version that a build is tied to: X.Y before CUDA 11, and X from then on.
Version series_of(const Version& cuda);
// The oldest driver that runs `cuda` at all; unknown for an unknown major.
Version driver_floor(const Version& cuda);
// The newest listed CUDA that a driver runs in full; unknown for one older than all.
Version cuda_of_driver(const Version& driver);
// Whether a driver that runs `ceiling` in full runs `cuda` at all.
bool runs_on_ceiling(const Version& cuda, const Version& ceiling);
// The newest PTX that a driver which runs `ceiling` compiles; 0 if that is unknown.
int ptx_of_ceiling(const Version& ceiling);

// "libcusolver.so.10" for libcusolver and CUDA 11.0; empty if that is not known.
std::string soname_in(std::string_view stem, const Version& cuda);
// The CUDA that a soname implies: "12" for libcublas.so.12, "9.0" for libcudart.so.9.0. Unknown for
// one that several majors share.
Version cuda_of_soname(std::string_view soname);

} // namespace cuenv
