#pragma once

#include "cli/commands.hpp"
#include "job/own_words.hpp"
#include "util/error.hpp"

// Telling the profile from the user's command, and saying so where the user may have meant the
// other.

namespace cuenv {

// `arguments` are those after the subcommand's name.
OwnWords separate_command(Host& host, const Subcommand& command, const Definition& definition,
                          const Strings& arguments);

// `error`, or a better one if it comes of a mistyped profile that was taken for the command, or of
// a command that was taken for the profile.
Error with_hint_on_first_word(Host& host, const Subcommand& command, const Options& options,
                              const Error& error);

} // namespace cuenv
