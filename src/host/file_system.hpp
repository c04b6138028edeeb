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

// `path`, taken from the real directory `start`, with every link resolved; nothing if there are too
// many. `target_of` gives the text of the link at a path, and an empty one for anything else. What
// does not exist is kept.
std::optional<std::string>
resolve_links(std::string start, const std::string& path,
              const std::function<std::string(const std::string&)>& target_of);

} // namespace cuenv
