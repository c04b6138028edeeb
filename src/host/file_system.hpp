#pragma once

#include "util/disk.hpp"

#include <functional>

namespace cuenv {

// The files below one root directory, as a process that was confined to it would see them: an
// absolute link starts again at the root, and ".." never leaves it.
class FileSystem {
public:
  // `root` is a real path.
  explicit FileSystem(std::string root = "/") : m_root(std::move(root)) {}

  bool is_this_machines() const { return m_root == "/"; }
  // The path by which this process gets at what `path` names inside; empty for a loop of links.
  std::string locate(const std::string& path, FinalLink final_link = FinalLink::followed) const;
  Stamp stamp(const std::string& path, FinalLink final_link = FinalLink::followed) const;

private:
  std::string m_root;
};

// `path`, taken from the real directory `start`, with every link resolved; nothing if there are too
// many. `target_of` gives the text of the link at a path, and an empty one for anything else. What
// does not exist is kept.
std::optional<std::string>
resolve_links(std::string start, const std::string& path,
              const std::function<std::string(const std::string&)>& target_of);

} // namespace cuenv
