#pragma once

#include "host/host.hpp"

// What cuenv did to an environment is kept in that environment, so that it can be undone from there
// alone, whatever has become of the profile.

namespace cuenv {

constexpr const char* k_state_variable = "CUENV_STATE";
constexpr const char* k_hook_variable = "CUENV_HOOK"; // see hook.hpp

// The lists of directories in which compilers, linkers and build systems look.
const Strings& build_search_paths();

// What stands between the entries of a variable that is a list; empty for any other.
std::string_view separator_of(const std::string& name);

// Notes in `after` how it differs from `before`. Any of the profile's own `variables` may be a
// secret, and so may the value that it takes the place of. The note has only a hash of the first.
// The second is left in a file that this user alone can read, and is lost where that is not seen.
void record_changes(Host& host, const Environment& before, const Environment::Changes& variables,
                    Environment& after);

// `environment` without the recorded changes. A variable that has changed since keeps its new
// value; from a list such as PATH only cuenv's own entries are taken out.
Environment undo_changes(const Environment& environment);

// The variables that cuenv set, other than lists, and that have since been given another value.
Environment::Changes overridden_in(const Environment& environment);

// The entries that cuenv put on PATH and that were not there before.
Strings added_to_path(const Environment& environment);

// The changes in `after` that this process's own environment does not have yet.
Environment::Changes pending_changes(Host& host, const Environment& after);

// `changes` with each list cut down to the entries that `inherited` lacks.
Environment::Changes additions_to(const Environment& inherited,
                                  const Environment::Changes& changes);

// Any bytes as printable ASCII, and back.
std::string to_printable(std::string_view bytes);
std::string from_printable(std::string_view text);

} // namespace cuenv
