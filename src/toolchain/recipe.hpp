#pragma once

#include "toolchain/pin.hpp"

namespace cuenv {

// What to ask the installers for. Every word is built from tables and parsed numbers, or has been
// checked by the lock's reader, so none can pass for an option.
struct Recipe {
  Version cuda; // major and minor
  Strings conda;
  Strings wheels;
  bool resolves_wheels = false; // they include a metapackage
  bool has_compiler = false;
};

// The releases that `source` has and that suit the pin, best first.
std::vector<Version> releases_for(const Pin& pin, Package::Source source);
Recipe recipe_for(const Pin& pin, const Version& release, Package::Source source);
// The very packages of a lock. Nothing if it names none and no wheel has its libraries.
std::optional<Recipe> recipe_for(const LockEntry& entry);
// Adds the locked compiler's packages, unless they are of another source or release than the rest.
void add_compiler(const LockedCompiler& compiler, Recipe& recipe);
// A g++ from conda-forge whose major is at most `newest`, for programs that run on `glibc`. Either
// may be unknown.
Recipe recipe_for_host_compiler(int newest, const Version& glibc);
// What a person can do where no source has an nvcc for the pin.
std::string ways_to_old_compiler(const std::string& release);

} // namespace cuenv
