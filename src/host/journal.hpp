#pragma once

#include "host/file_system.hpp"
#include "host/snapshot.hpp"
#include "host/variables.hpp"

#include <memory>
#include <unordered_map>

namespace cuenv {

// All that one host has been asked about files and variables. It answers a repeated question from
// memory, and it can write everything down, so that another process can tell cheaply whether it
// would get the same answers.
class Journal {
public:
  Journal(FileSystem files, std::shared_ptr<const Variables> variables);

  // For one who uses only whether a file is there, its type, and its device and inode.
  const Stamp& identity(const std::string& path, FinalLink final_link = FinalLink::followed);
  // What `path` leads to. A directory counts as unchanged while it is the same directory.
  const Stamp& target(const std::string& path);
  // As `target`, but a directory also changes with its entries.
  const Stamp& contents(const std::string& path);
  // The entry itself, without following a final link.
  const Stamp& entry(const std::string& path);
  // A small file whose stamp says nothing of its content, as in /proc. Empty if unreadable.
  // It is this machine's, whatever the root.
  const std::string& kernel_file(const std::string& path);

  // The directories whose entries were asked about, and the variables, each in order.
  Strings listed_directories() const;
  Strings asked_variables() const;

  // Everything seen so far; nothing if some of it is so fresh that a further change might not show,
  // or lies below another root.
  std::optional<std::string> snapshot() const;
  bool still_holds(std::string_view snapshot);
  // Whether the last `still_holds`, which held, has just seen a file with this very stamp.
  bool has_just_seen(const Stamp& stamp) const;

private:
  struct Seen {
    Stamp stamp;
    Interest interest = Interest::identity;
  };
  using Answers = std::unordered_map<std::string, Seen>; // by path

  const Stamp& look(const std::string& path, FinalLink final_link, Interest interest);

  FileSystem m_files;
  std::shared_ptr<const Variables> m_variables;
  int64_t m_started_ns;
  Answers m_targets;
  Answers m_entries;
  std::map<std::string, std::string> m_kernel_files;
  std::vector<Stamp> m_checked_entries;
};

} // namespace cuenv
