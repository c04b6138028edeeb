#include "util/text.hpp"

#include "util/format.hpp"
#include "util/unicode.hpp"

#include <fnmatch.h>

#include <charconv>
#include <cstring>

namespace cuenv {
namespace {

constexpr size_t k_none = std::string_view::npos;

// Edits between two short words; swapping two neighbours counts as one.
size_t edit_distance(std::string_view a, std::string_view b)
{
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const size_t replace = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

} // namespace

Strings split(std::string_view text, std::string_view separators)
{
  Strings fields;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    fields.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return fields;
}

Strings words(std::string_view text, std::string_view separators)
{
  Strings fields = split(text, separators);
  std::erase(fields, "");
  return fields;
}

std::string_view take_line(std::string_view& text)
{
  const size_t end = text.find('\n');
  std::string_view line = text.substr(0, end);
  text.remove_prefix(end == k_none ? text.size() : end + 1);
  if (line.ends_with('\r')) {
    line.remove_suffix(1);
  }
  return line;
}

std::string join(const Strings& parts, std::string_view separator)
{
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) {
      text += separator;
    }
    text += part;
  }
  return text;
}

std::string summarize(const Strings& parts, size_t most)
{
  if (parts.size() <= most) {
    return join(parts, ", ");
  }
  const Strings shown(parts.begin(), parts.begin() + static_cast<ptrdiff_t>(most));
  return sformat("{} and {} more", join(shown, ", "), parts.size() - most);
}

std::string_view trim(std::string_view text, std::string_view characters)
{
  const size_t start = text.find_first_not_of(characters);
  if (start == k_none) {
    return {};
  }
  return text.substr(start, text.find_last_not_of(characters) - start + 1);
}

std::string lowercase(std::string_view text)
{
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') {
      c = static_cast<char>(c - 'A' + 'a');
    }
  }
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to)
{
  std::string result;
  for (size_t at = text.find(from); at != k_none; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string_view before(std::string_view text, std::string_view mark)
{
  return text.substr(0, text.find(mark));
}

std::string_view after(std::string_view text, std::string_view mark)
{
  const size_t at = search(text, mark);
  return at == k_none ? std::string_view() : text.substr(at + mark.size());
}

std::string_view leading_number(std::string_view text)
{
  text = text.substr(0, text.find_first_not_of("0123456789."));
  return text.substr(0, text.find_last_not_of('.') + 1);
}

size_t search(std::string_view text, std::string_view part)
{
  const void* found =
      text.empty() ? nullptr : memmem(text.data(), text.size(), part.data(), part.size());
  return found ? static_cast<size_t>(static_cast<const char*>(found) - text.data()) : k_none;
}

bool has(std::string_view text, std::string_view part)
{
  return search(text, part) != k_none;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices)
{
  return std::ranges::find(choices, text) != choices.end();
}

bool contains(const Strings& list, std::string_view item)
{
  return std::ranges::find(list, item) != list.end();
}

bool matches(const std::string& text, const std::string& pattern)
{
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool matches_any(const std::string& text, const Strings& patterns)
{
  return std::ranges::any_of(patterns,
                             [&](const std::string& pattern) { return matches(text, pattern); });
}

void append_unique(Strings& list, const std::string& item)
{
  if (!contains(list, item)) {
    list.push_back(item);
  }
}

bool is_word(std::string_view text, std::string_view others)
{
  return !text.empty() && std::ranges::all_of(text, [others](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')
           || others.find(c) != k_none;
  });
}

std::optional<int64_t> parse_integer(std::string_view text)
{
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    return std::nullopt;
  }
  return value;
}

std::string did_you_mean(std::string_view typed, const Strings& choices)
{
  constexpr size_t k_longest = 64;
  const std::string lower = lowercase(fold_to_ascii(typed.substr(0, k_longest)));
  // Distances are doubled, so that of two equally near the one that goes on from the word wins.
  size_t nearest = 2 * std::max<size_t>(1, (lower.size() + 1) / 3) + 2;
  std::string suggestion;
  for (const std::string& choice : choices) {
    const size_t distance = 2 * edit_distance(lower, lowercase(choice.substr(0, k_longest)))
                            + (choice.starts_with(lower) ? 0 : 1);
    if (distance < nearest) {
      nearest = distance;
      suggestion = sformat("did you mean \"{}\"? ", choice);
    }
  }
  return suggestion;
}

std::string shell_word(std::string_view text)
{
  // zsh expands a = that starts a word or follows a colon.
  if (is_word(text, "_-./:,+@=") && text[0] != '=' && !has(text, ":=")) {
    return std::string(text);
  }
  return "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string shell_words(const Strings& command)
{
  return join(mapped(command, shell_word), " ");
}

std::string dotted(int number)
{
  return sformat("{}.{}", number / 10, number % 10);
}

int undotted(std::string_view text)
{
  return static_cast<int>(parse_integer(replace_all(text, ".", "")).value_or(0));
}

std::string human_size(uint64_t bytes)
{
  const auto size = static_cast<double>(bytes);
  if (size >= 1e9) {
    return sformat("{:.1f} GB", size / 1e9);
  }
  return size >= 1e6 ? sformat("{:.0f} MB", size / 1e6) : sformat("{:.0f} kB", size / 1e3);
}

std::string digest(std::string_view content)
{
  // FNV-1a, 128 bits.
  __extension__ using Wide = unsigned __int128;
  constexpr Wide k_prime = (Wide{1} << 88) + 0x13b;
  Wide hash = (Wide{0x6c62272e07bb0142} << 64) + 0x62b821756295c58d;
  for (const char c : content) {
    hash = (hash ^ static_cast<unsigned char>(c)) * k_prime;
  }
  std::string hex(32, '0');
  for (char& digit : hex) {
    digit = "0123456789abcdef"[static_cast<size_t>(hash & 15)];
    hash >>= 4;
  }
  return hex;
}

} // namespace cuenv
