#pragma once

#include "observe/tried_imports.hpp"

// One run of try_imports.py, and what it reports.

namespace cuenv {

// How the job's Python is started, and what it must not run.
struct ChildPython {
  Strings command; // the interpreter and its options
  Environment environment;
  std::string directory;
  std::string script;                             // for sys.argv
  Strings own_entries;                            // of Python's path, with their links resolved
  std::map<std::string, std::string> own_modules; // those that an editable install maps to a path
  std::string bytecode; // where new bytecode goes; empty for its usual place
  int seconds = 0;      // for each import
};

// What became of one import.
struct ImportOutcome {
  struct Frame {
    std::string file;
    std::string line;
  };

  std::optional<ImportFailure::Kind> failure; // none: it worked
  std::string exception;                      // its type
  std::string message;
  std::string module; // the one that lacks a name, or is itself absent
  std::string hint;
  std::vector<Frame> frames;                    // outermost first
  std::map<std::string, std::string> refused;   // why each native file did not load
  std::map<std::string, std::string> own_files; // by the name that each was asked for by
};

struct ChildReport {
  std::vector<ImportOutcome> outcomes; // in order, up to the first failure that nothing catches
  Names loaded;
};

// If Python does not start, that is the failure of the first import. `imports` is not empty.
ChildReport perform_imports(const ChildPython& python, std::span<const WantedImport> imports);

} // namespace cuenv
