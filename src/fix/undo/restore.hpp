#pragma once

#include "fix/undo/kept_files.hpp"
#include "fix/undo/snapshot.hpp"

// Putting a snapshot back, or giving it up, with the loss of nothing that may be somebody's work.
// A file that is not the step's stays, and one that has to make way and may be work is kept.

namespace cuenv {

// Keeps each file that the step has replaced and that no installer could give back.
void keep_replaced_work(const Host& host, const Snapshot& snapshot, KeptFiles& kept);

// Puts back each snapshot of an environment, newest first, and removes it. That takes next to no
// space, and if it is cut short it can be run again.
void restore_snapshots(const Host& host, const std::string& prefix, KeptFiles& kept);
void discard_snapshots(const Host& host, const std::string& prefix, KeptFiles& kept);

} // namespace cuenv
