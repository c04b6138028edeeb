#pragma once

#include "finding/finding.hpp"

namespace cuenv {

enum class Stream { out, err };

// Results go to stdout; a failure to write them throws.
void print(std::string_view text);
// Messages go to stderr.
void print_message(std::string_view text);
void print_error(std::string_view cause, std::string_view fix);

bool is_terminal(Stream stream);

// Colours text for a stream that is a terminal, unless NO_COLOR is set.
class Palette {
public:
  explicit Palette(Stream stream);

  bool is_on() const { return m_is_on; }
  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string dim(std::string_view text) const { return paint("2", text); }
  std::string good(std::string_view text) const { return paint("32", text); }
  std::string of(Severity severity, std::string_view text) const;

private:
  std::string paint(std::string_view code, std::string_view text) const;

  bool m_is_on;
};

// Rows with their columns aligned.
std::string table(const std::vector<Strings>& rows, std::string_view indent = "");

// Those of at least the severity `least`, each with its fix.
std::string render_findings(const Findings& findings, const Palette& palette,
                            Severity least = Severity::note, std::string_view prefix = "");
// The errors and warnings, with one line for all the faults in packages that are not reached.
std::string render_for_launch(Findings findings, const Palette& palette);
// "ok", "ok, with 1 warning", "not ok: 2 errors".
std::string render_verdict(const Findings& findings, const Palette& palette);
int status_of(const Findings& findings);

// A line on a terminal's stderr that each update overwrites, gone at the end of the scope.
class Progress {
public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(""); }

  void show(std::string_view text) const;

private:
  bool m_is_on = is_terminal(Stream::err);
};

} // namespace cuenv
