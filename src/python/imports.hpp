#pragma once

#include "host/host.hpp"
#include "python/import_statements.hpp"
#include "python/interpreter.hpp"

#include <array>

namespace cuenv {

// Texts whose mention in a script changes what it loads.
constexpr const char* k_preload_dlls = "preload_dlls";
constexpr const char* k_keras_backend = "KERAS_BACKEND";
inline constexpr std::array k_ways_to_new_modules{
    "sys.path", "sys import path", "addsitedir", "sys.modules", "pip install", "'pip'", "\"pip\""};

// How a file comes to be run, or a module to be imported. Ordered, so that std::min gives the
// weaker.
enum class EntryKind {
  guarded,          // a failure may be caught
  perhaps_imported, // by a program that need not run it at all
  unguarded,        // in a function or a branch
  imported,
  main,
};

// An import by the job's own code of a module that is not the job's own.
struct OuterImport {
  // As Python would have it: "from a.b import c".
  std::string text() const;
  std::string top() const { return std::string(before(module, ".")); }

  std::string module;
  bool is_taken_name = false; // its last part follows `from … import`
  EntryKind entry = EntryKind::imported;
  std::vector<VariableSetting> settings; // those made since the import before it
};

// What a script asks for, as far as its text shows.
struct Imports {
  Strings modules; // top-level names, wherever the statement stands, in the order of first import
  // Those whose import is sure to run, with nothing to catch a failure: for a.b, both a and a.b.
  Names certain;
  Names own;                      // the top-level names that are the project's own modules
  Strings mentions;               // of the texts above
  std::string hider_of_devices;   // the file that sets CUDA_VISIBLE_DEVICES to none, if one does
  std::string chooser_of_devices; // the last that may set it to anything else
  std::string chosen_devices;     // what that one sets, if it is sure to and writes the value out
  Strings unverified;             // what was not read, in words
  std::vector<OuterImport> outer; // in the job's order; only for Depth::own_code
};

// How far imports are followed.
enum class Depth {
  project,   // into the modules beside the script
  own_code,  // into all of the job's own, wherever on Python's path they lie
  installed, // also into installed packages, along the imports that are certain
};

// The imports of what `invocation` runs when it is started in `directory`.
Imports imports_of(Host& host, const Invocation& invocation, const Python& python,
                   const Environment& environment, const std::string& directory, Depth depth);

// Whether a file or a folder is part of a job that starts in `directory`, and not installed for it.
bool is_own_code(Host& host, const Python& python, const std::string& directory,
                 const std::string& path);

// Whether the job's own code, or the program that runs it, may add to where Python looks.
bool may_change_search_path(const Invocation& invocation, const Imports& imports);

// Whether any code that runs may bring modules within reach that are not on Python's path now.
bool may_find_other_modules(Host& host, const Python& python, const Imports& imports);

// Whether the arguments after the script matter: torchrun and the like run a script named there.
bool may_run_its_arguments(const Invocation& invocation);

} // namespace cuenv
