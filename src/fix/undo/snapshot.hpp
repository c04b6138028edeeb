#pragma once

#include "fix/undo/installed_files.hpp"

// An environment's files as they were before one step of a fix, saved so that they can be put back
// with no network and whatever state the installer has left.
//
// Installers unlink a file before they write another in its place. So a tree of hard links to all
// of an environment's files saves each old one at no cost in space. Each step has a numbered folder
// in PREFIX/.cuenv-undo, which holds:
//
//   files      the tree; an undo renames it to `cleared` once the new files are out of the way
//   planned    the packages that the step was to change, with * if it may change others
//   own        those of them that no index can give back
//   rewritten  the file that the step was to change in place, and afterwards that file's time
//   added      the paths that the step has added. It is written when the step has ended, and
//              the tree is then cut down to what has changed. That is called settling.
//   disks      a link to each part of the tree that lies on another disk
//
// A folder of the environment may be a link to another disk, which no hard link can reach. Its part
// of the tree lies inside the folder that the link leads to, and the tree has a link to that.

namespace cuenv {

// What a step is about to do.
struct StepScope {
  PackageNames packages;
  bool is_exact = true;    // no other package will change
  PackageNames own_builds; // those of them that the user has let go
  std::string rewritten;   // relative to the environment
};

// Paths are relative to the environment.
class Snapshot {
public:
  static Snapshot take(const Host& host, const std::string& prefix, const StepScope& scope);
  // Oldest first.
  static std::vector<Snapshot> all_of(const std::string& prefix);

  const std::string& prefix() const { return m_prefix; }
  const std::string& tree() const { return m_tree; }
  std::string live(const std::string& path) const { return path_join(m_prefix, path); }
  std::string saved(const std::string& path) const { return path_join(m_tree, path); }

  StepScope scope() const;
  bool is_settled() const;
  bool is_cleared() const { return m_tree.ends_with("/cleared"); }
  // Whether every disk that has a part of the tree is there.
  bool is_whole() const;
  // Whether the rewritten file is as the step left it.
  bool is_rewritten_file_untouched() const;

  // The files and folders that were not there before the step, each folder before its content.
  // Unless it is settled, that includes what anyone has added since.
  Strings added() const;
  // The saved files that are not in their place any more.
  Strings displaced() const;

  // Whether the tree has a folder there, on this disk or on another.
  bool has_saved_folder(const std::string& path) const;
  // Where the environment's link at `path` led, if the tree has what lay behind it; else empty.
  std::string followed_link(const std::string& path) const;
  bool has_parts_on_other_disks() const;

  void settle() const;
  void mark_as_cleared();
  // Whatever it holds is lost.
  void remove() const;

private:
  Snapshot(std::string prefix, std::string folder);

  void list_added(const std::string& path, Strings& paths) const;
  void list_displaced(const std::string& path, Strings& paths) const;
  void drop_unchanged(const std::string& path) const;

  std::string m_prefix;
  std::string m_folder;
  std::string m_tree;
};

std::string snapshot_directory(const std::string& prefix);
// The file that holds space for an undo.
std::string reserve_of(const std::string& prefix);
// Removes that folder. The caller has seen to the snapshots in it.
void remove_snapshot_directory(const std::string& prefix);

// conda's own notes, which it adds to in place.
bool is_conda_note(std::string_view path);
// Whether a path lies in a folder of site-packages that is named as one of the packages, or as the
// start of one, like `nvidia`. An installer that was cut short has left no other sign.
bool is_named_after(const PackageNames& names, std::string_view path);

} // namespace cuenv
