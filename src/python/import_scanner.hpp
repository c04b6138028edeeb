#pragma once

#include "python/import_statements.hpp"
#include "python/imports.hpp"

#include <deque>

namespace cuenv {

// Follows import statements from file to file.
class ImportScanner {
public:
  ImportScanner(Host& host, const Python& python, const Environment& environment,
                const std::string& directory, Depth depth);

  // A directory in which the project's own modules are sought, after Python's first entry.
  void add_root(const std::string& directory);
  // `origin` says where the code is from, in words or as a path.
  void scan_code(std::string_view source, const std::string& origin, const std::string& directory,
                 EntryKind entry);
  void scan_file(const std::string& path, EntryKind entry);
  // For `python -m module`. The packages around it are only ever imported.
  void follow_main(const std::string& module);
  void note_unread(const std::string& what) { append_unique(m_imports.unverified, what); }
  Imports finish() &&;

private:
  // All that is taken from one piece of source.
  struct Reading {
    Statements statements;
    Strings mentions;
  };
  struct ModuleFile {
    std::string path;
    std::string package; // the dotted name that its relative imports start from
  };

  Reading read(std::string_view source) const;
  const Reading& read_file(const std::string& path);
  void scan(const Reading& reading, const std::string& origin, const std::string& directory,
            EntryKind entry);
  void follow(const ImportStatement& statement, const std::string& directory, EntryKind entry);
  void note(std::string_view module, EntryKind entry);
  void note_uses(const Statements& statements, EntryKind entry);
  void note_devices(const DeviceSetting& setting, const std::string& origin, EntryKind entry);
  std::vector<ModuleFile> files_of(std::string_view module, const std::string& first_place) const;
  std::vector<ModuleFile> project_files_of(const std::string& module,
                                           const std::string& directory) const;
  void queue_installed(const std::string& module, EntryKind entry);

  Host& m_host;
  const Python& m_python;
  const Environment& m_environment;
  std::string m_directory; // where the job starts
  Depth m_depth;
  Strings m_roots;
  Strings m_watched_texts;
  Strings m_watched_names;
  std::map<std::string, Strings> m_modules_on_use; // what the use of a member imports
  Imports m_imports;
  Names m_top_level_names;
  std::vector<VariableSetting> m_settings; // those since the last outer import
  Names m_queued_modules;
  std::map<std::string, EntryKind> m_project_files;
  std::map<std::string, EntryKind> m_installed_files;
  std::deque<ModuleFile> m_queue; // installed files that are yet to be read
};

} // namespace cuenv
