#pragma once

#include "job/command.hpp"

// What a shell script starts, and in which Python environment, as far as its text shows. This is
// the one walk through a script and those that it runs.

namespace cuenv {

struct JobScript {
  // Each holds all that those before it do.
  enum class Certainty {
    may_run,
    runs,          // and no package is changed before it
    runs_as_it_is, // nor is any path on which it looks for files
  };

  // A Python, or a program that is not the system's.
  struct Job {
    Command command;
    Certainty certainty = Certainty::may_run;
  };

  // `shell` is a command whose executable is a shell.
  static JobScript read(Host& host, const Command& shell);

  std::vector<Job> pythons; // in order; only those whose environment is known
  std::optional<Job> last_program;
  Environment environment; // at its end
  bool activates = false;  // it puts a Python environment of its own on PATH
  // It does so behind its last Python, which may stand in a function that is called later.
  bool activates_last = false;
  std::string lost_at; // a line after which it starts, or would start, a Python that is not known
  Strings driver_variables;                     // those that it sets or unsets anywhere
  bool is_cut_short = false;                    // a file was too large to be read to its end
  Handoff handoff;                              // of its last job
  PackageWork package_work = PackageWork::none; // if it does nothing else
};

} // namespace cuenv
