#pragma once

#include <string>
#include <string_view>

namespace cuenv {

// JSON and TOML are UTF-8, and a path may be any bytes. So each stray byte travels as one of 128
// code points from a private range, which are themselves treated as stray, so that nothing is lost.
std::string protect_stray_bytes(std::string_view bytes);
std::string restore_stray_bytes(std::string_view text);

// With U+FFFD for each stray byte, for a text that is only shown.
std::string as_valid_utf8(std::string_view bytes);

// With an escape such as \u001b for each character that a terminal would obey instead of showing,
// except for the line break and the tab. JSON stays JSON, and means the same.
std::string with_controls_escaped(std::string_view text);

// What a Chinese or Japanese keyboard, or a word processor, has made of ASCII characters, turned
// back: full-width forms, curly quotes and the like.
std::string fold_to_ascii(std::string_view text);
// The first character of a text that is not empty; a single byte if that is a stray one.
std::string_view first_character(std::string_view text);

} // namespace cuenv
