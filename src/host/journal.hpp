#pragma once

#include "host/file_system.hpp"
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

  // What `path` leads to. A directory counts as unchanged while it is the same directory.
  const Stamp& target(const std::string& path);
  // As `target`, but a directory also changes with its entries.
  const Stamp& contents(const std::string& path);
  // The entry itself, without following a final link.
  const Stamp& entry(const std::string& path);
  // A small file whose stamp says nothing of its content, as in /proc. Empty if unreadable.
  // It is this machine's, whatever the root.
  std::string kernel_file(const std::string& path);

  // Everything seen so far; nothing if some of it is so fresh that a further change might not show.
  std::optional<std::string> snapshot();
  bool still_holds(std::string_view snapshot) const;

private:
  struct Seen {
    Stamp stamp;
    bool with_contents = false;
  };

  using Answers = std::unordered_map<std::string, Seen>; // by path

  Answers& answers(FinalLink final_link);
  Seen& look(const std::string& path, FinalLink final_link);
  bool is_settled(const Stamp& stamp) const;
  bool contents_are_watched(const std::string& directory) const;
  void watch_directories_with_many_misses();
  bool is_implied_by_entry(const std::string& path, const Seen& target) const;
  bool is_implied_by_parent(const std::string& path, const Seen& seen, FinalLink final_link) const;

  FileSystem m_files;
  std::shared_ptr<const Variables> m_variables;
  int64_t m_started_ns;
  Answers m_targets;
  Answers m_entries;
  std::map<std::string, std::string> m_kernel_files;
};

} // namespace cuenv
