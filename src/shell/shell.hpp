#pragma once

#include "host/environment.hpp"

// The languages in which changes to the environment can be written: the shells, dotenv, lmod and
// tcl. Any other name stands for bash.

namespace cuenv {

// bash, zsh, fish and tcsh.
const Strings& shell_names();

// Throws, naming the variable, if the language cannot hold a value.
std::string script_in(std::string_view language, const Environment::Changes& changes);
// One word that stands for `text`, in a shell.
std::string word_in(std::string_view shell, std::string_view text);

} // namespace cuenv
