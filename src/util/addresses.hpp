#pragma once

#include <string>
#include <string_view>

// An index takes its password or its token in front of the server's name, in the query, or as a
// part of the path. Nothing tells a token from the name of a team or a folder, so each part of a
// path counts as secret unless it is made of words that indexes commonly have.

namespace cuenv {

// `text` with *** for all that may be secret in each of its addresses.
std::string without_secrets(std::string_view text);
bool may_hold_secret(std::string_view address);

} // namespace cuenv
