#pragma once

#include "util/ranges.hpp"

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cuenv {

using Strings = std::vector<std::string>;
using Names = std::set<std::string, std::less<>>;

// Every field, empty ones too. An empty text has no fields.
Strings split(std::string_view text, std::string_view separators);
// The fields that are not empty.
Strings words(std::string_view text, std::string_view separators = " \t\r\n");
// Removes the first line from `text` and returns it without its line ending.
std::string_view take_line(std::string_view& text);
std::string join(const Strings& parts, std::string_view separator);
// "a, b and 3 more".
std::string summarize(const Strings& parts, size_t most);

std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
std::string lowercase(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// The text on one side of the first `mark`. Without a mark, all of it is before and none after.
std::string_view before(std::string_view text, std::string_view mark);
std::string_view after(std::string_view text, std::string_view mark);
// The run of digits and dots at the start of `text`, less trailing dots.
std::string_view leading_number(std::string_view text);
// The position of `part` in a large text, or npos.
size_t search(std::string_view text, std::string_view part);

bool has(std::string_view text, std::string_view part);
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices);
bool contains(const Strings& list, std::string_view item);
// Whether `text` matches a shell pattern, in which * also spans slashes.
bool matches(const std::string& text, const std::string& pattern);
bool matches_any(const std::string& text, const Strings& patterns);
void append_unique(Strings& list, const std::string& item);

// Whether `text` is not empty and holds only ASCII letters, digits and `others`.
bool is_word(std::string_view text, std::string_view others);

std::optional<int64_t> parse_integer(std::string_view text);
// `did you mean "x"? ` for the choice that `typed` is a likely slip of, else nothing.
std::string did_you_mean(std::string_view typed, const Strings& choices);
// One word for a POSIX shell, quoted only where it has to be.
std::string shell_word(std::string_view text);
std::string shell_words(const Strings& command);
// "8.6" for 86, the way in which compute capabilities and PTX versions are held.
std::string dotted(int number);
// And back.
int undotted(std::string_view text);
std::string human_size(uint64_t bytes);
// 32 hexadecimal digits that name `content`, the same in every release. Not cryptographic.
std::string digest(std::string_view content);

} // namespace cuenv
