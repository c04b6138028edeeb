#pragma once

// A model of glibc's dynamic loader, which runs nothing.
//
// The loader maps a program, then what LD_PRELOAD names, then each file's DT_NEEDED names, breadth
// first. A dlopen does the same from one name. A name that something already loaded answers to, by
// the name it was asked for or by its soname, is not searched for again: the first copy wins for
// the whole process. A name with a slash is a path. Any other is sought in
//
//   1. the DT_RPATH of the file that asks, of the file that brought that one in, and so on, and
//      then of the program. A dlopen ends the chain: what it opens does not inherit from the
//      caller. The whole step is skipped if the file that asks has a DT_RUNPATH.
//   2. LD_LIBRARY_PATH, where an empty element is the working directory.
//   3. the DT_RUNPATH of the file that asks, and of no other.
//   4. ld.so.cache.
//   5. the loader's default directories. NODEFLIB bars them, here and in the cache.
//
// Below each directory the subdirectories for this processor go first. A file of another class or
// machine, an unreadable one and a dangling link are passed over. Any other bad file ends the
// search and fails the load. A file that turns out to be one already loaded is reused.
//
// $ORIGIN is the directory of the path that a file was opened by, links unresolved; for the program
// alone it is that of the real file.
//
// Once all is mapped, each required version must be defined by the file it is required of, and each
// symbol by any file in scope: the program's closure, whatever was opened RTLD_GLOBAL, and the
// closure of this load. Functions are bound at their first call unless the load or the file asks
// for binding now.

#include "elf/closure.hpp"
#include "elf/symbols.hpp"
#include "elf/system.hpp"
#include "host/environment.hpp"

#include <functional>

namespace cuenv {

struct OpenMode {
  bool now = false;
  bool global = false;
};

// For a process that will run on another machine, which has these files but a system of its own.
struct Elsewhere {
  // Whether a library of this name comes with the machine, as a driver's do. This machine's copies
  // are then passed over.
  bool (*is_machines_own)(const std::string& name) = nullptr;
  bool has_its_own = true; // so a request for one is answered there
  // Whether a copy that a search path leads to will be found there all the same.
  std::function<bool(const std::string& real_path)> goes_along;
  int glibc_minor = 0; // 0: as here
};

struct LoaderOptions {
  bool checks_symbols = true;
  // An audit module's answer for a name: the path to open in its place.
  std::function<std::optional<std::string>(const std::string&)> redirect;
  // Whether a library that is not found may have had a symbol. Without this, it may have had any.
  bool (*may_supply)(std::string_view library, std::string_view symbol) = nullptr;
  std::optional<Elsewhere> elsewhere;
};

class Process {
public:
  // Starts a dynamic program, or a shared library as if it were one. Load 0 is this start.
  Process(Host& host, const std::string& program, const Environment& environment,
          LoaderOptions options = {});

  // Returns the load. A failed one keeps what it could map until it is undone.
  Index dlopen(const std::string& name, Index caller, OpenMode mode = {});
  // Unmaps what the latest load mapped, as the loader does after a failure.
  void undo_last_load();

  // The mapped object that answers to `name`, if any.
  Index find(const std::string& name) const;
  const ElfFile& file_of(Index object) const { return *m_mappings[object].file; }
  // Ends the model, and gives up its result.
  Closure finish() &&;

  const std::vector<Object>& objects() const { return m_objects; }
  const std::vector<Request>& requests() const { return m_requests; }
  const std::vector<Load>& loads() const { return m_loads; }

private:
  // What only the model needs of an object.
  struct Mapping {
    std::shared_ptr<const ElfFile> file;
    std::shared_ptr<const Symbols> symbols;
    std::string origin;
    Index parent = k_no_index; // whose RPATH it inherits
  };
  // An import that may yet be supplied before its first call.
  struct LazyImport {
    Index load;
    size_t position; // among that load's unresolved
    Import import;
  };
  struct Directory {
    std::string path;
    Strings variants; // its subdirectories for this processor that exist, then itself
  };
  using Directories = std::vector<const Directory*>;
  enum class Asking { needed, dlopen };
  enum class Binding { lazy, now };
  enum class Search { goes_on, list_ends, ends };

  // loader.cpp: what gets loaded, in which order.
  std::vector<Index> map_preloads(const Environment& environment);
  Index ask(const std::string& name, Index requester, Asking asking);
  Index map(const std::string& path, Request& request);
  void add_name(const std::string& name, Index object);
  std::vector<Index> map_closure(std::vector<Index> scope);

  // search.cpp: where one name is found.
  void search(Request& request);
  bool search_list(const Directories& directories, Via via, Index owner, Request& request);
  bool search_cache(Request& request);
  Search try_file(const std::string& path, Via via, Index owner, Request& request);
  const Directories& run_path_of(Index object);
  Directories directories_in(std::string_view list, std::string_view separators, Index owner);
  std::string expand(std::string_view text, Index owner) const;

  bool stays_here(const std::string& name, const std::string& path, Via via) const;

  // binding.cpp: versions and symbols.
  void link(const std::vector<Index>& scope, Binding binding);
  bool is_systems(Index object) const;
  bool offers_version(Index provider, Index importer, std::string_view version) const;
  void check_versions(Index object, Load& load) const;
  void check_symbols(Index object, const std::vector<Index>& scope,
                     const Strings& missing_libraries, Binding binding, Load& load);
  void mark_imports_supplied_later();

  Host& m_host;
  LoaderOptions m_options;
  const LoaderSystem* m_system = nullptr;
  Binding m_binding = Binding::lazy; // as LD_BIND_NOW says
  int m_glibc_minor = 0;             // that of the machine where it runs
  bool m_refuses_executable_stacks = false;
  Directories m_library_path;
  Directories m_default_directories;
  std::unordered_map<std::string, Directory> m_directories;
  std::unordered_map<Index, Directories> m_run_paths;
  std::vector<Object> m_objects;
  std::vector<Mapping> m_mappings; // one for each object
  std::vector<LazyImport> m_lazy_imports;
  std::vector<Request> m_requests;
  std::vector<Load> m_loads;
  std::unordered_map<std::string, Index> m_names;
  std::unordered_map<const ElfFile*, Index> m_files;
  std::vector<Index> m_global;
  Index m_first_new = 0;      // the first object of the latest load
  size_t m_global_before = 0; // the size of m_global before it
};

} // namespace cuenv
