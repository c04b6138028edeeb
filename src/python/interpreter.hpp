#pragma once

#include "host/environment.hpp"
#include "host/host.hpp"
#include "python/invocation.hpp"
#include "python/packages.hpp"

namespace cuenv {

// A CPython as it would start, worked out from its files the way getpath and site do it.
struct Python {
  // `executable` has its links unresolved: a virtual environment is found beside it.
  static Python at(Host& host, const std::string& executable, const Invocation& invocation,
                   const Environment& environment, const std::string& directory);

  // Where an import of a top-level name looks, in order: each is a path less any ".py" or ".so".
  Strings places_of(std::string_view name) const;
  // Whether files show a module of this dotted name, be it only a directory.
  bool has_module(Host& host, std::string_view name) const;
  // Whether a top-level name is one of the standard library's.
  bool has_standard_module(Host& host, const std::string& name) const;
  // The directory of a top-level package; empty if it cannot be imported.
  std::string package_directory(Host& host, std::string_view name) const;
  // The compiled module `name` in `directory`; empty if there is none for this interpreter.
  std::string extension(Host& host, const std::string& directory, std::string_view name) const;
  // The distribution that comes first on the path; null if it is not installed.
  const Package* distribution(std::string_view name) const;
  // The places that can hold CUDA libraries of this environment's own.
  Strings library_roots(Host& host) const;

  std::string executable;
  std::string prefix; // the virtual environment, else the installation
  std::string base_prefix;
  std::string version; // "3.11"; empty if the standard library was not found
  std::string standard_library;
  bool is_made_by_uv = false;
  std::string first_entry;               // the script's directory, or the working one; may be empty
  bool is_first_entry_installed = false; // a .pth file names it too, as for an editable install
  Strings path;                          // sys.path, less what does not exist
  bool has_unread_entries = false; // an archive is on the path, or code in a .pth file adds to it
  bool has_import_hooks = false;   // a .pth file runs code that may bring modules of its own
  std::map<std::string, std::string, std::less<>> editable; // where finders map top-level names to
  std::vector<Package> distributions; // of several with one name, the first on the path
  Strings unverified;
};

// Python::library_roots for an interpreter, whatever it is asked to run.
Strings library_roots_of(Host& host, const std::string& executable, const Environment& environment);

// The interpreter of a virtual environment or conda prefix; empty if it has none.
std::string interpreter_in(Host& host, const std::string& prefix);

} // namespace cuenv
