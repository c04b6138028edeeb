#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cuenv {

// A file in which a merge has left git's conflict markers.
struct Conflict {
  // Nothing if the text has none.
  static std::optional<Conflict> in(std::string_view text);

  size_t line = 0; // of the first marker
  // The whole file, with one side of each conflict.
  std::string ours;
  std::string theirs;
};

} // namespace cuenv
