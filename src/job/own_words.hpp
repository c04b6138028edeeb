#pragma once

#include "host/host.hpp"

#include <functional>

// Where cuenv's own words end and the user's command begins, in what follows `cuenv run` or another
// subcommand that takes a command.
//
// A `--` marks the place if nothing but cuenv's options and one other word, the profile, come
// before it. Without one, the first word that is no option is the profile if one has that name, and
// otherwise the command. All that follows the command's first word is the command's.

namespace cuenv {

struct OwnOptions {
  Strings flags;
  Strings valued; // as in `--gpu off` and `--gpu=off`
};

struct OwnWords {
  Strings words;                            // the options and the profile, in their order
  std::map<std::string, std::string> given; // the options among them, each with its last value
  std::string profile;
  Strings command;
  bool has_dashes = false;
  bool has_unknown_option = false; // after the profile
};

// `names_profile` is asked whether a reading in which the first word is the profile is right.
OwnWords split_own_words(const Strings& arguments, const OwnOptions& options,
                         const std::function<bool(const OwnWords&)>& names_profile);

// Whether there is such a profile for the project in `directory`, which is empty outside a project.
bool is_known_profile(Host& host, const std::string& directory, const std::string& name);

} // namespace cuenv
