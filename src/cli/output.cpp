#include "cli/output.hpp"

#include "cli/options.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

#include <algorithm>
#include <cstdlib>

namespace cuenv {
namespace {

// In columns, for text without wide characters.
size_t width_of(std::string_view text)
{
  size_t width = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\x1b') {
      at = std::min(text.find('m', at), text.size());
    } else if ((text[at] & 0xc0) != 0x80) {
      ++width;
    }
  }
  return width;
}

std::string counted(const Findings& findings, Severity severity)
{
  const auto count = std::ranges::count_if(
      findings, [severity](const Finding& finding) { return finding.severity == severity; });
  return count == 0 ? "" : sformat("{} {}{}", count, name_of(severity), count == 1 ? "" : "s");
}

} // namespace

void print(std::string_view text)
{
  if (!write_all(STDOUT_FILENO, text)) {
    throw_cannot("write to", "standard output");
  }
}

void print_message(std::string_view text)
{
  write_all(STDERR_FILENO, text);
}

void print_error(std::string_view cause, std::string_view fix)
{
  const Palette palette(Stream::err);
  print_message(sformat("cuenv: {}: {}\n  {} {}\n", palette.of(Severity::error, "error"), cause,
                        palette.bold("fix:"), fix));
}

bool is_terminal(Stream stream)
{
  return isatty(stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO) != 0;
}

Palette::Palette(Stream stream)
{
  const char* no_color = getenv("NO_COLOR");
  const char* terminal = getenv("TERM");
  m_is_on = !(no_color && *no_color != '\0') && !(terminal && std::string_view(terminal) == "dumb")
            && is_terminal(stream);
}

std::string Palette::paint(std::string_view code, std::string_view text) const
{
  return m_is_on ? sformat("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

std::string Palette::of(Severity severity, std::string_view text) const
{
  constexpr std::string_view k_codes[] = {"36", "1;33", "1;31"};
  return paint(k_codes[static_cast<size_t>(severity)], text);
}

std::string table(const std::vector<Strings>& rows, std::string_view indent)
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
    for (size_t column = 0; column < row.size(); ++column) {
      line += row[column];
      line.append(column + 1 < row.size() ? widths[column] - width_of(row[column]) + 2 : 0, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string render_findings(const Findings& findings, const Palette& palette, Severity least,
                            std::string_view prefix)
{
  std::string text;
  for (const Finding& finding : findings) {
    if (finding.severity >= least) {
      text += sformat("{}{}: {}\n", prefix,
                      palette.of(finding.severity, sformat("{}[{}]", name_of(finding.severity),
                                                           name_of(finding.code))),
                      replace_all(finding.text(), "\n", "\n  "));
      if (const std::string fix = finding.fix.text(); !fix.empty()) {
        text += sformat("  {} {}\n", palette.bold("fix:"), fix);
      }
    }
  }
  return text;
}

std::string render_for_launch(Findings findings, const Palette& palette)
{
  Strings unreached;
  std::erase_if(findings, [&](const Finding& finding) {
    const bool is_summed_up = finding.is_unreached && finding.severity == Severity::warning;
    if (is_summed_up) {
      append_unique(unreached, sformat("{} ({})", finding.package, name_of(finding.code)));
    }
    return is_summed_up;
  });
  std::string text = render_findings(findings, palette, Severity::warning, "cuenv: ");
  if (!unreached.empty()) {
    text += sformat("cuenv: {}: something is wrong with {}, which the command may not need; `cuenv "
                    "check` with the same arguments, or `cuenv doctor`, says what\n",
                    palette.of(Severity::warning, "warning"), summarize(unreached, 3));
  }
  return text;
}

std::string render_verdict(const Findings& findings, const Palette& palette)
{
  const std::string errors = counted(findings, Severity::error);
  const std::string warnings = counted(findings, Severity::warning);
  if (errors.empty()) {
    return palette.good("ok") + (warnings.empty() ? "" : ", with " + warnings) + "\n";
  }
  return sformat("{}: {}{}\n", palette.of(Severity::error, "not ok"), errors,
                 warnings.empty() ? "" : ", " + warnings);
}

int status_of(const Findings& findings)
{
  return has_error(findings) ? k_exit_finding : k_exit_ok;
}

void Progress::show(std::string_view text) const
{
  if (m_is_on) {
    print_message(sformat("\r{:<60}\r", text));
  }
}

} // namespace cuenv
