#pragma once

#include "host/host.hpp"

#include <functional>

namespace cuenv {

struct Child {
  enum class Output {
    captured,  // stdout and stderr go to Exit::output
    to_stderr, // both go to our stderr, with no secret and no control character
    inherited, // the child has our three streams, and gets the signals that we are sent
  };

  std::string program;
  Strings arguments; // with the program's name first
  Environment environment;
  Output output = Output::captured;
  // Called with each line that a captured child writes to descriptor 3.
  std::function<void(std::string_view)> on_report;
  // A captured child is killed after this long without a report. 0: never.
  int patience_seconds = 0;
  size_t output_kept = 16384; // bytes, from the end of what is captured
  // A captured child is killed after this many bytes without a report. 0: never.
  size_t most_output = 0;
  std::string input;     // what a child reads, unless its streams are inherited
  std::string directory; // where it starts; empty: here
  // It has no terminal, and what it has started is killed when it ends.
  bool has_own_session = false;
};

struct Exit {
  int code = 0;
  int signal = 0;
  bool timed_out = false;
  bool flooded = false;
  std::string output;

  bool ok() const { return code == 0 && signal == 0 && !timed_out; }
  // "exited with status 3", "was killed by SIGABRT", "did not answer in time".
  std::string describe() const;
  std::string last_line() const;
};

// Runs a child to its end. The child never outlives this process.
Exit run_child(const Child& child);

// Becomes `program`. A file with no `#!` line is given to /bin/sh, as shells do. Throws on failure.
[[noreturn]] void exec(const std::string& program, const Strings& arguments,
                       const Environment& environment);

// The file that execvp would run for `name`; failing that, one that it may not run; else empty.
std::string find_program(Host& host, const std::string& name, const Environment& environment);

} // namespace cuenv
