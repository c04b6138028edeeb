#pragma once

#include "util/descriptor.hpp"

#include <string>
#include <string_view>

// Changing the disk. Failures throw, and leave what was there before.

namespace cuenv {

void make_directories(const std::string& path);
// The same, and the last of them is then closed to other users.
void make_private_directory(const std::string& path);
// A new directory whose name starts with `prefix`.
std::string make_unique_directory(const std::string& prefix);
void make_link(const std::string& target, const std::string& path);
// Removes `path` and all below it without following links. A missing path is no error.
void remove_tree(const std::string& path);

struct WriteOptions {
  bool executable = false;
  bool durable = true; // on the disk before it has its name
  bool replace = true;
  bool is_private = false; // for this user alone, as a copy of a file that may hold a secret is
};

// Writes aside and renames, so that `path` is never seen half written. A file that is replaced
// passes on its mode and its group.
void write_file(const std::string& path, std::string_view content, WriteOptions options = {});
// `path` if there is nothing there, else the first free one of PATH-2, PATH-3 and so on.
std::string unused_path(const std::string& path);

// Removes what killed writes have left in a directory, and returns its size. Each durable write
// does so by itself.
uint64_t remove_unfinished_files(const std::string& directory);

// Lets every user read all that lies below `path`, and run what its owner may run.
void open_to_all(const std::string& path);

// Removes a tree at the end of a scope, unless it has been renamed away.
class TemporaryTree {
public:
  explicit TemporaryTree(std::string path) : m_path(std::move(path)) {}
  TemporaryTree(const TemporaryTree&) = delete;
  TemporaryTree& operator=(const TemporaryTree&) = delete;
  ~TemporaryTree();

  const std::string& path() const { return m_path; }

private:
  std::string m_path;
};

// Throws for the errno of a failed change to `path`.
[[noreturn]] void throw_cannot(std::string_view action, const std::string& path);

} // namespace cuenv
