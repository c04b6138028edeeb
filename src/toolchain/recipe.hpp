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
};

// The releases that `source` has and that suit the pin, best first.
std::vector<Version> releases_for(const Pin& pin, Package::Source source);
Recipe recipe_for(const Pin& pin, const Version& release, Package::Source source);
// The very packages of a lock. Nothing if it names none and no wheel has its libraries.
std::optional<Recipe> recipe_for(const LockEntry& entry);

} // namespace cuenv
