#pragma once

#include "catalog/launchers.hpp"
#include "host/environment.hpp"
#include "host/host.hpp"

namespace cuenv {

// How a launcher takes the job out of cuenv's sight.
struct Handoff {
  bool is_any() const { return is_to_nodes || !container.empty(); }
  // For a command that is started by one with the `outer` handoff.
  void inherit(const Handoff& outer);

  bool is_to_nodes = false;      // it runs on other machines
  bool is_checked_there = false; // by a cuenv of its own
  std::string profile;           // the one that that cuenv names, if any
  std::string launcher;          // the one that takes it there
  Strings words;                 // the command line, where cuenv can be put into it
  size_t command_start = 0;      // among those words
  std::string container;         // the program that starts it in a container, if one does
};

enum class PackageWork {
  none,
  with_pip, // pip, which takes whichever Python it finds, comes before any new environment
  other,    // it may be what creates an environment
};

// What a command line will really start, once PATH, #! lines and wrappers have had their say.
struct Command {
  enum class Kind {
    native,  // an ELF program, which speaks for itself
    library, // a shared library, to be checked as if it were a program
    python,
    opaque,          // a shell or a launcher, whose children cannot be known
    package_manager, // it must be able to run whatever is broken
  };

  // Whether a shared library may stand as the first word.
  enum class Libraries { refused, allowed };

  // What `words` start in `directory`. Throws if the first is not found or may not be run.
  static Command resolve(Host& host, const Strings& words, const Environment& environment,
                         const std::string& directory, Libraries libraries = Libraries::refused);

  // The same for a launcher that will come from the toolchain, and so need not be on PATH yet.
  static Command behind_tool(Host& host, const Strings& words, const Environment& environment,
                             const std::string& directory);

  Kind kind = Kind::native;
  PackageWork package_work = PackageWork::none;
  std::string program;     // the file to exec
  std::string executable;  // the ELF file that does the work, links unresolved; may be empty
  Strings arguments;       // what that file is given, after its name
  Environment environment; // what it runs in, after `env NAME=value` and the like
  std::string directory;   // where it runs
  Strings unverified;      // what could not be followed, in words
  Strings words;           // the command line as it was given
  Handoff handoff;
  bool hides_python = false;     // any Python that it starts is not the one on PATH
  bool reads_every_word = false; // the last of its words may matter too
  bool starts_others = false;    // a launcher starts further commands beside this one
};

// python, python3, python3.11, python3.13t.
bool is_python_name(std::string_view name);

} // namespace cuenv
