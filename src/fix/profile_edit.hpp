#pragma once

#include "fix/fix.hpp"
#include "plan/intent.hpp"

namespace cuenv {

struct ProfileEdit {
  std::string path;
  std::optional<std::string> before; // nothing if there is no such file yet
  std::string after;
};

// The edit that gives the intent's profile these keys. A profile that is built in or is the site's
// gets a section of its name in the project's file, which builds on it. Throws if the file is not
// the user's, or cannot be edited.
ProfileEdit with_settings(Host& host, const Intent& intent,
                          std::span<const SetProfileKey> settings);

} // namespace cuenv
