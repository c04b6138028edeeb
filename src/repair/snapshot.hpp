#pragma once

#include "util/text.hpp"

// What an installer replaces in an environment, kept so that it can be put back with no network and
// whatever state the installer left.
//
// Installers unlink a file before they write another in its place. So a tree of hard links to all
// of an environment's files keeps each old one at no cost in space. Afterwards the links to files
// that stayed are dropped, and the paths that were added are listed. Each run of `fix` adds one
// numbered layer to PREFIX/.cuenv-undo: the tree `files`, and once it is settled the list `added`.

namespace cuenv {

std::string snapshot_directory(const std::string& prefix);
// Adds a layer. Where hard links cannot be made, the files are copied.
void take_snapshot(const std::string& prefix);
// Reduces the newest layer to what has changed since, unless that has been done.
void settle_snapshot(const std::string& prefix);
// Puts back each layer, newest first, and removes it. If this is cut short it can be run again.
void restore_snapshots(const std::string& prefix);
void discard_snapshots(const std::string& prefix);
bool has_snapshot(const std::string& prefix);
// The trees of the layers, each laid out as the environment is.
Strings kept_trees(const std::string& prefix);

// Gives a file an inode of its own, so that a change in place reaches no other link to it.
void unshare_file(const std::string& path);

} // namespace cuenv
