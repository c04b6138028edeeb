#pragma once

#include "util/text.hpp"

// Setting text so that it can be read. Nothing here knows of a terminal.

namespace cuenv {

// The columns that text takes on a terminal. Colour codes take none.
size_t width_of(std::string_view text);

// For a name that may have a line break in it, where a further line would pass for cuenv's own.
std::string on_one_line(std::string_view text);

// Rows with their columns aligned. Unless `width` is 0, a row that is wider goes on below: under
// its last column where there is room.
std::string lay_out_table(const std::vector<Strings>& rows, std::string_view indent, size_t width);

// `text` and a line break. Its first line is broken at spaces to fit `width`, unless that is 0, and
// goes on after `indent` spaces. A command in backticks is never broken, so that it can be pasted.
// Further lines are quoted from a file or a program. They are not broken, and none starts at the
// margin, where it would pass for cuenv's own.
std::string wrap(std::string_view text, size_t width, size_t indent);

// Writes the paths in `text` from `directory` or from `home`, either of which may be empty, and
// puts "…" for lib/python3.N/site-packages. A command in backticks stays as it is.
std::string shorten_paths(std::string_view text, std::string_view directory, std::string_view home);

} // namespace cuenv
