#pragma once

#include "finding/fix.hpp"
#include "target/intent.hpp"

namespace cuenv {

// The file that is to hold these keys of the intent's profile, with them in it. A profile that is
// built in or is the site's gets a section of its name in the project's file, which builds on it.
// Throws if the file is not the user's, or cannot be edited.
ProjectFile with_settings(Host& host, const Intent& intent,
                          std::span<const SetProfileKey> settings);

// Writes through a link and keeps the file's mode.
void rewrite_file(Host& host, const std::string& path, std::string_view content);

} // namespace cuenv
