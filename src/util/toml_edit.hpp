#pragma once

#include "util/value.hpp"

// Changing one key of a TOML text, and no other byte of it.

namespace cuenv {

// `text` with `key` in the table at `path` set to a string or a list of them. A list that is there
// keeps its items, and gets those of `value` after them. Nothing if the text is laid out in a way
// that this cannot edit. Throws bad input that names `file` if it is no TOML.
std::optional<std::string> with_toml_key(const std::string& text, const std::string& file,
                                         const Strings& path, const std::string& key,
                                         const Value& value);

// A string or a list of them, as TOML.
std::string toml_text(const Value& value);

} // namespace cuenv
