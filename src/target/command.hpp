#pragma once

#include "host/environment.hpp"
#include "host/host.hpp"

namespace cuenv {

// What a command line will really start, once PATH, #! lines and wrappers have had their say.
struct Command {
  enum class Kind {
    native,  // an ELF program, which speaks for itself
    library, // a shared library, to be checked as if it were a program
    python,
    opaque, // a shell or a launcher, whose children cannot be known
    repair, // a package manager, which must be able to run whatever is broken
  };

  // Whether a shared library may stand as the first word.
  enum class Libraries { refused, allowed };

  // What `words` start in `directory`. Throws if the first is not found or may not be run.
  static Command resolve(Host& host, const Strings& words, const Environment& environment,
                         const std::string& directory, Libraries libraries = Libraries::refused);

  Kind kind = Kind::native;
  std::string program;     // the file to exec
  std::string executable;  // the ELF file that does the work, links unresolved; may be empty
  Strings arguments;       // what that file is given, after its name
  Environment environment; // what it runs in, after `env NAME=value` and the like
  std::string directory;   // where it runs
  Strings unverified;      // what could not be followed, in words
};

// python, python3, python3.11, python3.13t.
bool is_python_name(std::string_view name);

} // namespace cuenv
