#include "cli/finding_text.hpp"

#include "cli/layout.hpp"
#include "cli/options.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace cuenv {
namespace {

constexpr size_t k_indent_of_rest = 4;  // of a line that was too long
constexpr size_t k_shortest_cause = 25; // what is shorter, such as a machine's name, is only a lead
constexpr size_t k_longest_cause = 80;

// Ends the first line at `mark`, which starts with a punctuation mark and a space, and makes what
// follows those two the second line.
void move_to_evidence(Strings& lines, std::string_view mark)
{
  const size_t at = lines[0].find(mark, k_shortest_cause);
  if (at == std::string::npos) {
    return;
  }
  const std::string cause = lines[0].substr(0, at);
  const bool is_enclosed = std::ranges::count(cause, '`') % 2 != 0
                           || std::ranges::count(cause, '(') != std::ranges::count(cause, ')');
  if (!is_enclosed) {
    lines.insert(lines.begin() + 1, lines[0].substr(at + 2));
    lines[0] = cause;
  }
}

// A message's first sentence says all that a program reading the JSON needs. For a person it is cut
// down to the cause, and its details join the further lines as evidence.
Strings cause_and_evidence(std::string_view message)
{
  Strings lines = split(message, "\n");
  if (lines.empty()) {
    return {""};
  }
  const std::string subject(before(lines[0], " "));
  const bool is_about_library = has(subject, "/") && has(base_name(subject), ".so");
  if (is_about_library) {
    lines[0].erase(0, subject.rfind('/') + 1);
  }
  move_to_evidence(lines, "; ");
  for (const std::string_view mark : {": ", ", through "}) {
    if (width_of(lines[0]) > k_longest_cause) {
      move_to_evidence(lines, mark);
    }
  }
  if (is_about_library) {
    lines.insert(lines.begin() + 1, "file: " + subject);
  }
  return lines;
}

// A rule's own headline leaves the whole message as evidence, less what the headline has said.
Strings headline_and_evidence(const std::string& headline, std::string_view message)
{
  // Both may start with the names of machines.
  if (const std::string lead = sformat("{}: ", before(headline, ": ")); message.starts_with(lead)) {
    message.remove_prefix(lead.size());
  }
  Strings lines = split(message, "\n");
  move_to_evidence(lines, "; ");
  if (const size_t colon = lines[0].rfind(": ");
      colon != std::string::npos && headline.ends_with(lines[0].substr(colon + 2))) {
    lines[0].erase(colon);
  }
  lines.insert(lines.begin(), headline);
  return lines;
}

std::string counted(const Findings& findings, Severity severity)
{
  const auto count = std::ranges::count(findings, severity, &Finding::severity);
  return count == 0 ? "" : sformat("{} {}{}", count, name_of(severity), count == 1 ? "" : "s");
}

} // namespace

std::string render_finding(const Finding& finding, const Style& style, std::string_view prefix)
{
  const std::string label = sformat("{}[{}]", name_of(finding.severity), name_of(finding.code));
  const std::string message = style.with_short_paths(finding.text());
  const Strings lines = finding.headline.empty() ? cause_and_evidence(message)
                                                 : headline_and_evidence(finding.headline, message);
  std::string text =
      wrap(sformat("{}{}: {}", prefix, style.of(finding.severity, label), style.bold(lines[0])),
           style.width(), k_indent_of_rest);
  for (const std::string& line : std::span(lines).subspan(1)) {
    text += wrap("  " + line, style.width(), k_indent_of_rest);
  }
  // A fix keeps its paths whole, since they are to be typed.
  if (const std::string fix = finding.fix.text(); !fix.empty()) {
    text += wrap(sformat("  {} {}", style.bold("fix:"), fix), style.width(), width_of("  fix: "));
  }
  return text;
}

std::string render_findings(const Findings& findings, const Style& style, Severity least,
                            std::string_view prefix)
{
  std::string text;
  for (const Finding& finding : findings) {
    if (finding.severity >= least) {
      text += render_finding(finding, style, prefix);
    }
  }
  return text;
}

std::string render_for_launch(Findings findings, const Style& style)
{
  Strings unreached;
  std::erase_if(findings, [&](const Finding& finding) {
    const bool is_summed_up = finding.is_unreached && finding.severity == Severity::warning;
    if (is_summed_up) {
      append_unique(unreached, sformat("{} ({})", finding.package, name_of(finding.code)));
    }
    return is_summed_up;
  });
  std::string text = render_findings(findings, style, Severity::warning, "cuenv: ");
  if (!unreached.empty()) {
    text += wrap(sformat("cuenv: {}: something is wrong with {}, which the command may not need; "
                         "`cuenv check` with the same arguments, or `cuenv doctor`, says what",
                         style.of(Severity::warning, "warning"), summarize(unreached, 3)),
                 style.width(), k_indent_of_rest);
  }
  return text;
}

std::string render_verdict(const Findings& findings, const Style& style)
{
  const std::string errors = counted(findings, Severity::error);
  const std::string warnings = counted(findings, Severity::warning);
  if (errors.empty()) {
    return style.good("ok") + (warnings.empty() ? "" : ", with " + warnings) + "\n";
  }
  return sformat("{}: {}{}\n", style.of(Severity::error, "not ok"), errors,
                 warnings.empty() ? "" : ", " + warnings);
}

int status_of(const Findings& findings)
{
  return has_error(findings) ? k_exit_finding : k_exit_ok;
}

} // namespace cuenv
