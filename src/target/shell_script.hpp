#pragma once

#include "util/text.hpp"

namespace cuenv {

// A simple command in a POSIX shell script.
struct ShellCommand {
  Strings words; // without quotes and redirections; expansions are left as they stand
  // It is no function, it is in no function, subshell or branch, and nothing tests its status.
  bool is_certain = true;
};

// The commands in the text of a script, in order. Those in here-documents and substitutions
// are not among them.
std::vector<ShellCommand> commands_in_script(std::string_view text);

} // namespace cuenv
