#include "util/conflicts.hpp"

#include "util/text.hpp"

namespace cuenv {

std::optional<Conflict> Conflict::in(std::string_view text)
{
  enum class Part { common, ours, ancestor, theirs };
  constexpr std::pair<std::string_view, Part> k_markers[] = {{"<<<<<<<", Part::ours},
                                                             {"|||||||", Part::ancestor},
                                                             {"=======", Part::theirs},
                                                             {">>>>>>>", Part::common}};
  Conflict conflict;
  Part part = Part::common;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    const auto starts_line = [&](const auto& marker) { return line.starts_with(marker.first); };
    if (const auto* marker = find_where(k_markers, starts_line)) {
      part = marker->second;
      conflict.line = conflict.line == 0 ? number : conflict.line;
      continue;
    }
    if (part == Part::common || part == Part::ours) {
      conflict.ours.append(line).append("\n");
    }
    if (part == Part::common || part == Part::theirs) {
      conflict.theirs.append(line).append("\n");
    }
  }
  return conflict.line == 0 ? std::nullopt : std::optional(std::move(conflict));
}

} // namespace cuenv
