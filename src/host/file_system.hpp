#pragma once

#include "util/disk.hpp"

#include <functional>

namespace cuenv {

// Where a file system below another root has a directory of this machine's, for cuenv to write in.
constexpr const char* k_scratch_directory = "/.cuenv";

// The files below one root directory, as a process that was confined to it would see them: an
// absolute link starts again at the root, and ".." never leaves it.
class FileSystem {
public:
  // `root` is a real path. `scratch`, if there is one, appears as k_scratch_directory.
  explicit FileSystem(std::string root = "/", std::string scratch = "")
      : m_root(std::move(root)), m_scratch(std::move(scratch))
  {
  }

  bool is_this_machines() const { return m_root == "/"; }
  // The path by which this process gets at what `path` names inside; may be empty if that is
  // nothing.
  std::string locate(const std::string& path, FinalLink final_link = FinalLink::followed) const;
  Stamp stamp(const std::string& path, FinalLink final_link = FinalLink::followed) const;

private:
  struct Place {
    std::string path; // this process's
    Stamp stamp;
  };

  std::string outside(const std::string& real_path) const;
  Place find(const std::string& path, FinalLink final_link) const;

  std::string m_root;
  std::string m_scratch;
};

// Given an entry on the way, it returns the text of a link that is to be followed, an empty one to
// go on, or nothing to give up.
using LookAtEntry =
    std::function<std::optional<std::string>(const std::string& path, bool is_last)>;

// Follows `path` from the real directory `start` name by name, as the kernel does, and returns
// where it ends; nothing if `look` gives up or there are too many links. `on_leaving` may be null.
// It is told of each directory that a ".." leads out of.
std::optional<std::string>
walk_path(std::string start, std::string_view path, const LookAtEntry& look,
          const std::function<void(const std::string&)>& on_leaving = {});

} // namespace cuenv
