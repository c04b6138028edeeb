#pragma once

#include "host/environment.hpp"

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

// What a variable that the environment lacks stands for.
enum class Unset { is_unknown, is_empty };

// A word with ~, $NAME, ${NAME} and ${NAME:-value} filled in, also within the variables' values.
// Nothing if it holds any other expansion, or a variable that is not known.
std::optional<std::string> expand_word(std::string_view word, const Environment& environment,
                                       Unset unset = Unset::is_unknown);

} // namespace cuenv
