#pragma once

#include "job/command.hpp"

// Reading the command line of one of the catalog's launchers.

namespace cuenv {

struct LauncherOption {
  std::string name;
  std::string value; // NAME=value for one that takes two words
};

struct LauncherLine {
  // Nothing if the arguments lack the subcommand that starts something.
  static std::optional<LauncherLine> parse(const Launcher& launcher, const Strings& arguments);

  // The last value of any of these options.
  std::optional<std::string> value_of(const Strings& names) const;

  std::vector<LauncherOption> options;
  Strings command; // all that follows them
};

// The words that the launcher `name` would start, given the command's arguments. What it does to
// the environment, the directory and the place is applied to `command`. Nothing: it starts no
// command that means anything here. No words: it starts one that cannot be told.
std::optional<Strings> follow_launcher(Host& host, const Launcher& launcher,
                                       const std::string& path, Command& command);

} // namespace cuenv
