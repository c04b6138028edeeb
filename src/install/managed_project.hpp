#pragma once

#include "host/host.hpp"
#include "install/package_change.hpp"

// Projects that uv, Poetry or pixi manages, whose next sync would undo a bare install.

namespace cuenv {

using LockedVersions = std::multimap<std::string, std::string>; // by normalised name

struct ManagedProject {
  Manager manager;
  LockedVersions locked;
  Strings declared; // the names that the manifest lists as dependencies
};

// The project that the environment at `prefix` belongs to; its manager is none if there is no such.
ManagedProject managed_project_of(Host& host, const Environment& environment,
                                  const std::string& prefix);

// From the text of a uv.lock, a poetry.lock or a pixi.lock.
LockedVersions versions_in_lock(std::string_view text);

} // namespace cuenv
