#include "cli/output.hpp"

#include "cli/layout.hpp"
#include "util/addresses.hpp"
#include "util/format.hpp"
#include "util/unicode.hpp"
#include "util/write.hpp"

#include <sys/ioctl.h>
#include <sys/random.h>

#include <climits>
#include <cstdlib>

namespace cuenv {
namespace {

int descriptor_of(Stream stream)
{
  return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO;
}

std::string_view variable(const char* name)
{
  const char* value = getenv(name);
  return value ? value : "";
}

// What a Style's colours start with until the text is shown. No file can hold it, since it is drawn
// anew by each process.
const std::string& colour_mark()
{
  static const std::string mark = [] {
    uint64_t number = 0;
    return getrandom(&number, sizeof(number), 0) < 0 ? "\x1b[" : sformat("\x1b{}[", number);
  }();
  return mark;
}

} // namespace

std::string fit_to_show(std::string_view text)
{
  const std::string& mark = colour_mark();
  std::string shown;
  for (; has(text, mark); text = after(text, mark)) {
    shown += with_controls_escaped(without_secrets(before(text, mark))) + "\x1b[";
  }
  return shown + with_controls_escaped(without_secrets(text));
}

void print_as_it_is(Stream stream, std::string_view text)
{
  if (!write_all(descriptor_of(stream), text) && stream == Stream::out) {
    throw_cannot("write to", "standard output");
  }
}

void print(std::string_view text)
{
  print_as_it_is(Stream::out, fit_to_show(text));
}

void print_message(std::string_view text)
{
  print_as_it_is(Stream::err, fit_to_show(text));
}

void print_code(std::string_view code)
{
  print_as_it_is(Stream::out, is_terminal(Stream::out) ? with_controls_escaped(code) : code);
}

void print_progress(std::string_view text)
{
  print_message(sformat("cuenv: {}\n", text));
}

void print_error(std::string_view cause, std::string_view fix)
{
  const Style style(Stream::err);
  print_message(
      wrap(sformat("cuenv: {}: {}", style.of(Severity::error, "error"), cause), style.width(), 4)
      + wrap(sformat("  {} {}", style.bold("fix:"), fix), style.width(), 7));
}

bool is_terminal(Stream stream)
{
  return isatty(descriptor_of(stream)) != 0;
}

Style::Style(Stream stream)
{
  // Only a terminal answers. One that does not know its size says 0.
  winsize size{};
  if (ioctl(descriptor_of(stream), TIOCGWINSZ, &size) == 0) {
    m_width = size.ws_col;
    m_has_colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  }
}

Style Style::for_image() const
{
  Style style = *this;
  style.m_is_of_this_machine = false;
  return style;
}

std::string Style::key() const
{
  return (m_has_colour ? "colour " : "") + std::to_string(m_width) + std::string(variable("HOME"));
}

std::string Style::with_short_paths(std::string_view text) const
{
  if (!m_is_of_this_machine) {
    return shorten_paths(text, "", "");
  }
  char directory[PATH_MAX];
  return shorten_paths(text, getcwd(directory, sizeof(directory)) ? directory : "",
                       variable("HOME"));
}

std::string Style::paint(std::string_view code, std::string_view text) const
{
  return m_has_colour ? sformat("{0}{1}m{2}{0}0m", colour_mark(), code, text) : std::string(text);
}

std::string Style::of(Severity severity, std::string_view text) const
{
  constexpr std::string_view k_codes[] = {"36", "1;33", "1;31"};
  return paint(k_codes[static_cast<size_t>(severity)], text);
}

std::vector<Strings> Style::with_short_paths(std::vector<Strings> rows) const
{
  for (Strings& row : rows) {
    for (std::string& cell : row) {
      cell = with_short_paths(cell);
    }
  }
  return rows;
}

std::string Style::table(const std::vector<Strings>& rows, std::string_view indent) const
{
  return lay_out_table(rows, indent, m_width);
}

} // namespace cuenv
