#pragma once

#include "finding/code.hpp"

namespace cuenv {

enum class Stream { out, err };

// `text` as it may be shown: no address in it has a secret, and the only characters that a terminal
// obeys are those of a Style's colours.
std::string fit_to_show(std::string_view text);

// These three pass their text through that. Results go to stdout; a failure to write them throws.
void print(std::string_view text);
// Messages go to stderr.
void print_message(std::string_view text);
// A line of cuenv's own about what it is doing.
void print_progress(std::string_view text);
void print_error(std::string_view cause, std::string_view fix);

// For text that has been made fit to show already.
void print_as_it_is(Stream stream, std::string_view text);
// For variables and code that a program is to read, and that would be wrong with anything hidden.
void print_code(std::string_view code);

bool is_terminal(Stream stream);

// How text is set for a stream. On a terminal it is wrapped, and coloured unless NO_COLOR is set.
// In a pipe or a file it is neither, so that a search finds whole lines.
class Style {
public:
  explicit Style(Stream stream);
  // For text that is no stream's.
  static Style plain() { return {}; }

  // The same for paths inside an image, which have nothing to do with the user's directories.
  Style for_image() const;
  // Equal for two styles that set the same text alike in one working directory.
  std::string key() const;

  // In columns; 0 for no limit.
  size_t width() const { return m_width; }
  // `text` with each path outside a command in backticks as short as it can be without doubt:
  // from the working directory or the home, and with "…" for Python's lib/python3.N/site-packages.
  std::string with_short_paths(std::string_view text) const;
  std::vector<Strings> with_short_paths(std::vector<Strings> rows) const;

  // Rows with their columns aligned, within the width.
  std::string table(const std::vector<Strings>& rows, std::string_view indent = "") const;

  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string dim(std::string_view text) const { return paint("2", text); }
  std::string good(std::string_view text) const { return paint("32", text); }
  std::string of(Severity severity, std::string_view text) const;

private:
  Style() = default;
  std::string paint(std::string_view code, std::string_view text) const;

  bool m_has_colour = false;
  bool m_is_of_this_machine = true;
  size_t m_width = 0;
};

} // namespace cuenv
