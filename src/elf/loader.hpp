#pragma once

// A model of glibc's dynamic loader, which runs nothing.
//
// The loader maps a program, then what LD_PRELOAD names, then each file's DT_NEEDED names, breadth
// first. A dlopen does the same from one name. A name that something already loaded answers to, by
// the name it was asked for or by its soname, is not searched for again: the first copy wins for
// the whole process. A name with a slash is a path. Any other is sought in
//
//   1. the DT_RPATH of the file that asks, of the file that brought that one in, and so on, and
//   then
//      of the program. A dlopen ends the chain: what it opens does not inherit from the caller. The
//      whole step is skipped if the file that asks has a DT_RUNPATH.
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

#include "elf/symbols.hpp"
#include "elf/system.hpp"
#include "host/environment.hpp"

#include <functional>

namespace cuenv {

// The rule that led to a file.
enum class Via {
  none,
  path,
  interpreter,
  preload,
  rpath,
  library_path,
  runpath,
  cache,
  default_directory,
  audit
};

std::string_view name_of(Via via);

// An index into Process::objects, Process::requests or Process::loads.
using Index = size_t;
constexpr Index k_no_index = SIZE_MAX;

// A mapped file.
struct Object {
  std::shared_ptr<const ElfFile> file;
  std::shared_ptr<const Symbols> symbols;
  std::string path; // as it was opened
  std::string real_path;
  std::string origin;
  Index request = k_no_index; // the one that mapped it
  Index parent = k_no_index;  // whose RPATH it inherits
  std::vector<Index> dependencies;
  bool has_refused_stack = false; // it asks for an executable one, and the loader says no
};

// One place where a name was sought.
struct Attempt {
  Via via;
  std::string place;
  std::string outcome;      // empty: there is no such file
  Index owner = k_no_index; // whose RPATH or RUNPATH this is
};

// One file's call for a name.
struct Request {
  std::string name;
  Index requester = k_no_index;
  Index load = k_no_index;
  Index object = k_no_index; // none: it failed
  Via via = Via::none;
  bool is_dlopen = false;
  bool is_reused = false;
  std::string bad_file;    // the file that ended the search
  std::string problem;     // and what is wrong with it
  bool is_cut_off = false; // so much that the loader is killed, and does not just fail
  std::vector<Attempt> attempts;
};

// A symbol or a version that an object needs and nothing supplies.
struct Unresolved {
  Index object;
  Index provider; // the file that it was required of, if it is versioned
  Import import;  // without a name: the version itself is absent
  bool fails_load;
};

// The start of the program, or one dlopen.
struct Load {
  Index root = k_no_index; // a request
  bool ok = true;
  bool is_undone = false;
  std::vector<Unresolved> unresolved;
};

struct OpenMode {
  bool now = false;
  bool global = false;
};

struct LoaderOptions {
  bool checks_symbols = true;
  // An audit module's answer for a name: the path to open in its place.
  std::function<std::optional<std::string>(const std::string&)> redirect;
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
  // The object that `load` asked for, if it got one.
  Index root_of(Index load) const { return m_requests[m_loads[load].root].object; }
  // Whether a lazily bound import would by now be found in the global scope.
  bool is_global(const Import& import) const;

  const LoaderSystem& system() const { return *m_system; }
  const std::vector<Object>& objects() const { return m_objects; }
  const std::vector<Request>& requests() const { return m_requests; }
  const std::vector<Load>& loads() const { return m_loads; }

private:
  struct Directory {
    std::string path;
    Strings variants; // its subdirectories for this processor that exist, then itself
  };
  using Directories = std::vector<const Directory*>;
  enum class Search { goes_on, list_ends, ends };

  // loader.cpp: what gets loaded, in which order.
  void map_preloads(const Environment& environment, std::vector<Index>& roots);
  Index ask(const std::string& name, Index requester, bool is_dlopen);
  Index map(const std::string& path, Request& request);
  void add_name(const std::string& name, Index object);
  std::vector<Index> map_closure(std::vector<Index> scope, const std::vector<Index>& preloads = {});
  void link(const std::vector<Index>& scope, bool now);

  // search.cpp: where one name is found.
  void search(Request& request);
  bool search_list(const Directories& directories, Via via, Index owner, Request& request);
  bool search_cache(Request& request);
  Search try_file(const std::string& path, Via via, Index owner, Request& request);
  const Directories& run_path_of(Index object);
  Directories directories_in(std::string_view list, std::string_view separators, Index owner);
  std::string expand(std::string_view text, Index owner) const;

  // binding.cpp: versions and symbols.
  void check_versions(Index object, Load& load) const;
  void check_symbols(Index object, const std::vector<Index>& scope, bool now, Load& load) const;

  Host& m_host;
  LoaderOptions m_options;
  const LoaderSystem* m_system = nullptr;
  bool m_binds_now = false;
  bool m_refuses_executable_stacks = false;
  Directories m_library_path;
  Directories m_default_directories;
  std::unordered_map<std::string, Directory> m_directories;
  std::unordered_map<Index, Directories> m_run_paths;
  std::vector<Object> m_objects;
  std::vector<Request> m_requests;
  std::vector<Load> m_loads;
  std::unordered_map<std::string, Index> m_names;
  std::unordered_map<const ElfFile*, Index> m_files;
  std::vector<Index> m_global;
  Index m_first_new = 0;      // the first object of the latest load
  size_t m_global_before = 0; // the size of m_global before it
};

} // namespace cuenv
