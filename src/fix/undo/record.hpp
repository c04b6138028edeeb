#pragma once

#include "install/inventory.hpp"

// What the last `fix` of an environment changed, which is written before each change. It is
// record.toml in a folder of its own, beside a copy of each file as it was.

namespace cuenv {

struct FixRecord {
  struct Environment {
    std::string prefix;
    Inventory before;
    std::optional<Inventory> after; // nothing if the fix was killed
  };

  // One change to a file. A file that is changed again has a further one.
  struct File {
    std::string path;
    bool existed = false;
    std::string written;    // the digest of what the fix left there; empty if it was killed
    bool is_cuenvs = false; // cuenv wrote all of that itself, so nobody's edit can be in it
  };

  // Throws bad input that names `file` and the line.
  static FixRecord parse(std::string_view text, const std::string& file);
  // Nothing if the folder has none.
  static std::optional<FixRecord> load(const std::string& folder);

  std::string text() const;
  void save() const;
  // With its copies. If that is cut short, there is no record all the same.
  void remove() const;
  // Where the earlier content of one of `files` is kept.
  std::string copy_of(size_t index) const;
  // The file that holds space for an undo, and the one that says that an undo has begun.
  std::string reserve() const { return folder + "/reserve"; }
  std::string mark_of_undo() const { return folder + "/undoing"; }

  std::string folder;
  std::string subject;   // the environment, or without one the same as `directory`
  std::string directory; // the project, or where the command was given
  bool is_finished = false;
  std::vector<Environment> environments;
  std::vector<File> files;
  Strings toolchains; // those that it added to the store
};

// The folder for a subject's record, which may not exist yet. Throws without a home.
std::string record_folder(Host& host, const std::string& subject);
// Every folder that has a record, the most recently written first.
Strings record_folders(Host& host);

// Of a file's content, or of its absence.
std::string digest_of_file(const std::string& path);

} // namespace cuenv
