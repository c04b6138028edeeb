#pragma once

#include "util/text.hpp"

// What the model of the loader arrives at, as plain values.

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

// An index into Closure::objects, Closure::requests or Closure::loads.
using Index = size_t;
constexpr Index k_no_index = SIZE_MAX;

// A mapped file.
struct Object {
  std::string path; // as it was opened
  std::string real_path;
  std::string soname;
  uint64_t tls_size = 0;
  Index request = k_no_index; // the one that mapped it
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
  // Whether the search met no file for it, be it a bad one.
  bool is_unanswered() const { return object == k_no_index && bad_file.empty(); }

  std::string name;
  Index requester = k_no_index;
  Index load = k_no_index;
  Index object = k_no_index; // none: it failed
  Via via = Via::none;
  bool is_dlopen = false;
  bool is_reused = false;
  bool is_left_to_machine = false; // the one that the process runs on has a file for it
  std::string bad_file;            // the file that ended the search, as it was opened
  std::string real_bad_file;       // the same with its links resolved
  std::string problem;             // what is wrong with it
  bool is_cut_off = false;         // so much that the loader is killed, and does not just fail
  std::vector<Attempt> attempts;
};

// A symbol or a version that an object needs and nothing supplies.
struct Unresolved {
  Index object;
  Index provider;     // the file that it was required of, if it is versioned
  std::string symbol; // empty: the version itself is absent
  std::string version;
  bool fails_load = false;
  bool is_supplied_later = false; // it is bound lazily, and a later global load has it
};

// The start of the program, or one dlopen.
struct Load {
  Index root = k_no_index; // a request
  bool ok = true;
  bool is_undone = false;
  std::vector<Unresolved> unresolved;
};

// All that was asked for and mapped in one process, in order. Object 0 is the program.
struct Closure {
  std::vector<Object> objects;
  std::vector<Request> requests;
  std::vector<Load> loads;
  int glibc_minor = 0; // of its loader
};

} // namespace cuenv
