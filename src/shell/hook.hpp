#pragma once

#include "host/host.hpp"

namespace cuenv {

// The code that installs the hook in a shell.
std::string hook_script(std::string_view shell, const std::string& cuenv);
std::string completion_script(std::string_view shell);

// What the hook remembers between prompts, in a variable of the shell's.
struct HookState {
  enum class Mode {
    follows_directory,
    by_hand, // `activate`: it stays wherever the user goes
    paused,  // `deactivate`: until the user leaves the project
  };

  // Nothing if the text is not a state.
  static std::optional<HookState> parse(std::string_view text);
  std::string text() const;

  // A digest of the watched files and variables, and of those that choose a Python.
  std::string fingerprint_in(Host& host, const Environment& environment) const;

  Mode mode = Mode::follows_directory;
  std::string directory; // the project's; may be empty by hand
  std::string profile;   // the active one; empty if none is
  std::string requested; // by hand: the one to activate
  std::string approved;  // by hand: a digest of the project's files at the time
  std::string said;      // a digest of the last message, so that it is said once
  Strings leftovers;     // entries of ours that a virtual environment has saved, and will put back
  Strings watched;
  Strings watched_variables;
  std::string fingerprint;
};

} // namespace cuenv
