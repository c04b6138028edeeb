#include "cli/layout.hpp"

#include "util/path.hpp"

namespace cuenv {
namespace {

constexpr size_t k_nowhere = std::string_view::npos;

// Where the command in backticks that starts at `at` ends; `at` if none starts there.
size_t end_of_command(std::string_view text, size_t at)
{
  const size_t closing = text[at] == '`' ? text.find('`', at + 1) : k_nowhere;
  return closing == k_nowhere ? at : closing + 1;
}

size_t end_of_word(std::string_view line, size_t at)
{
  while (at < line.size() && line[at] != ' ') {
    at = std::max(end_of_command(line, at), at + 1);
  }
  return at;
}

// The length of "/lib/python3.11/site-packages/" or its like at the start of `text`, else 0.
size_t site_directory_at(std::string_view text)
{
  for (const std::string_view start : {"/lib/python", "/lib64/python"}) {
    const size_t slash =
        text.starts_with(start) ? text.find_first_of("/ ", start.size()) : k_nowhere;
    constexpr std::string_view k_end = "/site-packages/";
    if (slash != k_nowhere && text.substr(slash).starts_with(k_end)) {
      return slash + k_end.size();
    }
  }
  return 0;
}

// The length of `directory` and a slash, if `text` starts with a path below it; else 0.
size_t prefix_length(std::string_view text, std::string_view directory)
{
  const bool is_below = directory.size() > 1 && text.size() > directory.size() + 1
                        && text.starts_with(directory) && text[directory.size()] == '/';
  return is_below ? directory.size() + 1 : 0;
}

} // namespace

size_t width_of(std::string_view text)
{
  size_t width = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '\x1b') {
      at = std::min(text.find('m', at), text.size());
    } else if ((byte & 0xc0) != 0x80) {
      // These bytes start the characters of Chinese, Japanese and Korean, which take two columns.
      width += byte >= 0xe3 && byte <= 0xed ? 2 : 1;
    }
  }
  return width;
}

std::string on_one_line(std::string_view text)
{
  return replace_all(text, "\n", "\\u000a");
}

std::string lay_out_table(const std::vector<Strings>& rows, std::string_view indent, size_t width)
{
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line(indent);
    size_t last_start = 0;
    for (size_t column = 0; column < row.size(); ++column) {
      last_start = width_of(line);
      line += on_one_line(row[column]);
      line.append(column + 1 < row.size() ? widths[column] - width_of(row[column]) + 2 : 0, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    const auto fits = [&](const std::string& word) { return last_start + width_of(word) <= width; };
    const bool has_room =
        !row.empty() && last_start < width / 2 && std::ranges::all_of(words(row.back()), fits);
    text += wrap(line, width, has_room ? last_start : indent.size() + 2);
  }
  return text;
}

std::string wrap(std::string_view text, size_t width, size_t indent)
{
  const std::string_view line = before(text, "\n");
  std::string wrapped;
  size_t column = 0;
  for (size_t at = 0; at < line.size();) {
    const size_t start = std::min(line.find_first_not_of(' ', at), line.size());
    const size_t end = end_of_word(line, start);
    std::string_view piece = line.substr(at, end - at); // a word, and the spaces before it
    // A word that no line can hold is left to the terminal, whose breaks a paste does not keep.
    if (width > 0 && column + width_of(piece) > width && start < end
        && indent + width_of(line.substr(start, end - start)) <= width) {
      wrapped.append("\n").append(indent, ' ');
      column = indent;
      piece = line.substr(start, end - start);
    }
    wrapped += piece;
    column += width_of(piece);
    at = end;
  }
  for (const std::string& further : split(after(text, "\n"), "\n")) {
    wrapped.append("\n").append(further.empty() || further.starts_with(' ') ? 0 : indent, ' ');
    wrapped += further;
  }
  return wrapped + "\n";
}

std::string shorten_paths(std::string_view text, std::string_view directory, std::string_view home)
{
  const std::string tidy_home = home.starts_with('/') ? tidy_path(home) : "";
  // From the home or from above it, "~" says more.
  directory = !tidy_home.empty() && is_within(tidy_home, directory) ? "" : directory;
  std::string shorter;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const bool starts_word = at == 0 || has(" \n(", text.substr(at - 1, 1));
    size_t taken = 1;
    if (const size_t end = end_of_command(text, at); end > at) {
      taken = end - at;
      shorter += rest.substr(0, taken);
    } else if (const size_t below = starts_word ? prefix_length(rest, directory) : 0) {
      // A bare name would not read as a path.
      const std::string_view path = rest.substr(below, rest.find_first_of(" \n", below) - below);
      const bool is_bare = !has(path, "/") || site_directory_at(rest.substr(below - 1)) > 0;
      taken = is_bare ? below - 1 : below;
      shorter += is_bare ? "." : "";
    } else if (const size_t at_home = starts_word ? prefix_length(rest, tidy_home) : 0) {
      taken = at_home - 1;
      shorter += "~";
    } else if (const size_t site = site_directory_at(rest)) {
      taken = site;
      shorter += "/…/";
    } else {
      shorter += rest[0];
    }
    at += taken;
  }
  return shorter;
}

} // namespace cuenv
