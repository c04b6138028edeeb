#include "cli/help.hpp"

#include "cli/layout.hpp"
#include "util/format.hpp"

#include <utility>

namespace cuenv {
namespace {

constexpr size_t k_widest_help = 100;
constexpr size_t k_widest_term = 22; // the meaning of a wider one starts on the next line

constexpr std::string_view k_first_examples =
    "cuenv run python train.py # start a job if it can use the GPU\n"
    "cuenv fix python train.py # repair what stops it\n"
    "cuenv doctor # see every CUDA version here\n"
    "cuenv init && cuenv lock # pin the project to what works now\n"
    "cuenv check --for A100@535 # would it run on that GPU and driver?";

size_t help_width(const Style& style)
{
  return style.width() == 0 ? k_widest_help : std::min(style.width(), k_widest_help);
}

// Each explanation stands beside its command if all of them fit there, and otherwise above it.
std::string render_examples(std::string_view examples, const Style& style)
{
  std::vector<Strings> rows;
  for (const std::string& line : split(examples, "\n")) {
    rows.push_back(
        {sformat("$ {}", before(line, " # ")), style.dim(sformat("# {}", after(line, " # ")))});
  }
  std::string text = style.table(rows, "  ");
  const auto is_too_wide = [&](const std::string& line) {
    return width_of(line) > help_width(style);
  };
  if (std::ranges::any_of(split(text, "\n"), is_too_wide)) {
    text.clear();
    for (const Strings& row : rows) {
      text += sformat("  {}\n  {}\n", row[1], row[0]);
    }
  }
  return style.bold("Examples:") + "\n" + text;
}

std::string usage_of(const Subcommand& command, const Definition& definition)
{
  Strings parts{"cuenv", std::string(command.name)};
  if (std::ranges::any_of(definition.parameters, &Parameter::is_option)) {
    parts.emplace_back("[OPTIONS]");
  }
  for (const Parameter& each : definition.parameters) {
    if (!each.is_option()) {
      parts.push_back(each.is_required ? each.name : "[" + each.name + "]");
    }
  }
  if (command.tail != Tail::none) {
    parts.emplace_back(command.tail == Tail::required ? "[--] COMMAND..." : "[[--] COMMAND...]");
  }
  return join(parts, " ");
}

} // namespace

std::string render_terms(const std::vector<std::pair<std::string, std::string>>& terms,
                         const Style& style)
{
  size_t widest = 0;
  for (const auto& [term, meaning] : terms) {
    widest = std::max(widest, std::min(term.size(), k_widest_term));
  }
  std::string text;
  for (const auto& [term, meaning] : terms) {
    const bool fits = term.size() <= widest;
    text += fits ? "" : "  " + term + "\n";
    text += wrap(sformat("  {:<{}}  {}", fits ? term : "", widest, meaning), help_width(style),
                 widest + 4);
  }
  return text;
}

std::string render_paragraph(std::string_view text, const Style& style)
{
  return wrap(text, help_width(style), 0);
}

std::string render_overview(const Style& style)
{
  std::string text =
      render_paragraph("cuenv starts a command on the right CUDA and a working GPU, or says why "
                       "it cannot.",
                       style)
      + "\n" + render_examples(k_first_examples, style);
  std::vector<std::pair<std::string, std::string>> terms;
  for (const Subcommand& command : subcommands()) {
    // Padded, so that all groups are aligned alike.
    terms.emplace_back(sformat("{:<11}", command.name), command.summary);
    if (&command == &subcommands().back() || (&command + 1)->group != command.group) {
      text += sformat("\n{}\n{}", style.bold(sformat("{}:", command.group)),
                      render_terms(std::exchange(terms, {}), style));
    }
  }
  return text + "\n"
         + render_paragraph("`cuenv COMMAND --help` shows a command's examples and options, and "
                            "`cuenv --version` the version.",
                            style);
}

std::string render_help(const Subcommand& command, const Definition& definition, const Style& style)
{
  std::vector<std::pair<std::string, std::string>> terms;
  for (const Parameter& each : definition.parameters) {
    if (!each.is_option()) {
      terms.emplace_back(each.name, each.choices.empty()
                                        ? each.help
                                        : each.help + ": " + join(each.choices, ", "));
    }
  }
  if (command.tail != Tail::none) {
    terms.emplace_back("COMMAND", "Your command and its arguments. cuenv's options go before it. "
                                  "Put -- before a command that has a profile's name");
  }
  for (const Parameter& each : definition.parameters) {
    if (each.is_option()) {
      terms.emplace_back(each.label.empty() ? each.name : each.name + " " + each.label, each.help);
    }
  }
  terms.emplace_back("-h, --help", "Print this help");
  return sformat("{}\n{}\n{} {}\n\n{}", render_paragraph(sformat("{}.", command.summary), style),
                 render_examples(command.examples, style), style.bold("Usage:"),
                 usage_of(command, definition), render_terms(terms, style));
}

} // namespace cuenv
