#pragma once

#include "host/environment.hpp"
#include "host/host.hpp"

namespace cuenv {

// What a shell will run.
struct ShellScript {
  // The text of the -c option among a shell's arguments, or of the script that they name.
  static ShellScript given_to(Host& host, const Strings& arguments, const std::string& directory);
  static ShellScript at(Host& host, const std::string& path);

  std::string text;
  std::string path;     // empty for -c
  bool is_whole = true; // only the first MiB of a file is read
};

// A simple command in a POSIX shell script.
struct ShellCommand {
  Strings words; // without quotes and redirections; expansions are left as they stand
  // It is no function, it is in no function, subshell or branch, and nothing tests its status.
  bool is_certain = true;
};

// The commands in the text of a script, in order. Those in here-documents and substitutions
// are not among them.
std::vector<ShellCommand> commands_in_script(std::string_view text);

// The shell code in each outermost $(...) of a command's words.
Strings substitutions_in(const Strings& words);
// The shell code that a trap is given, or that an eval is given written out.
Strings code_given_to(const Strings& words);
// Whether a script may have a substitution in a here-document, which is in no command's words.
bool may_run_in_here_document(std::string_view text);
// Whether a word has the form NAME=value.
bool is_assignment(const std::string& word);

// What a variable that the environment lacks stands for.
enum class Unset { is_unknown, is_empty };

// A word with ~, $NAME, ${NAME} and ${NAME:-value} filled in, also within the variables' values.
// Nothing if it holds any other expansion, or a variable that is not known.
std::optional<std::string> expand_word(std::string_view word, const Environment& environment,
                                       Unset unset = Unset::is_unknown);

} // namespace cuenv
