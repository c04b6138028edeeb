#pragma once

#include "host/host.hpp"
#include "job/job_script.hpp"
#include "profile/profile.hpp"
#include "python/plain_modules.hpp"

namespace cuenv {

// What is about to be started.
struct Target {
  bool is(Command::Kind kind) const { return command && command->kind == kind; }

  std::optional<Command> command;  // none: the Python environment alone
  Environment environment;         // with what wrappers such as env do to it as its own changes
  std::optional<JobScript> script; // of a command that is a shell
  std::optional<Python> python;
  bool is_python_guessed = false;   // the command does not name it
  bool is_python_of_script = false; // a shell script activates or names it
  Invocation invocation;            // Python's own command line
  Imports imports;
  std::vector<Framework> frameworks;
  std::vector<NativeDistribution> distributions;
  std::vector<GpuPackage> packages;
  std::vector<PlainModule> plain_modules;
  size_t unread_words = 0; // at the end of the command line; they played no part in any of this
};

// What `words` will start in `environment`, and the GPU packages that it can import.
Target find_target(Host& host, const Strings& words, const Environment& environment,
                   Command::Libraries libraries);
// The same for a command that has been followed already. `word_count` is the length of its line.
Target target_of(Host& host, Command followed, size_t word_count);

// A Python environment alone, with no command. `executable` may be empty.
Target python_environment(Host& host, const std::string& executable,
                          const Environment& environment);

// The interpreter of the profile's `python`, else of the active environment, else of the project's
// .venv, else the first on PATH. Empty if there is none.
std::string default_python(Host& host, const Profile& profile, const std::string& project_directory,
                           const Environment& environment);

// The profile's `python` as a prefix; it may also name the interpreter or bin/.
std::string python_prefix(Host& host, const Profile& profile);

} // namespace cuenv
