#pragma once

#include "repair/kept_files.hpp"
#include "repair/snapshot.hpp"

// Putting a snapshot back, or giving it up, with the loss of nothing that may be somebody's work.
//
// Anyone may have written to the environment since the snapshot was taken, even while the installer
// ran. So a difference from it proves nothing, and the installers' records decide:
//
// - A file is the step's only if a package that the step changed lists it. Any other stays.
// - A file is deleted only if a record has it just as it is, and an index can give it back. Any
//   other that has to make way is kept.

namespace cuenv {

// The packages that the step has changed, as far as can be shown.
PackageNames packages_changed_by(const Host& host, const Snapshot& snapshot);

// Those that are still installed, but that have lost a file to another package.
PackageNames packages_damaged_by(const Host& host, const Snapshot& snapshot);

// Keeps each file that the step has replaced and that no installer could give back.
void keep_replaced_work(const Host& host, const Snapshot& snapshot, KeptFiles& kept);

// Puts back each snapshot of an environment, newest first, and removes it. That takes next to no
// space, and if it is cut short it can be run again.
void restore_snapshots(const Host& host, const std::string& prefix, KeptFiles& kept);
void discard_snapshots(const Host& host, const std::string& prefix, KeptFiles& kept);

} // namespace cuenv
