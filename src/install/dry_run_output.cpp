#include "install/dry_run_output.hpp"

#include "util/format.hpp"
#include "util/value.hpp"
#include "version/requirement.hpp"

namespace cuenv {
namespace {

// The number that follows `lead`; 0 if there is none.
int64_t count_after(std::string_view text, std::string_view lead)
{
  return parse_integer(leading_number(after(text, lead))).value_or(0);
}

// " + six==1.16.0", " - six==1.15.0", " + own @ file:///own" and " - own==1 (from file:///own)".
std::optional<Inventory> read_uv(std::string_view output)
{
  Inventory outcome;
  int64_t listed = 0;
  for (const std::string& line : words(output, "\r\n")) {
    const Strings fields = words(line, " ()");
    if (fields.size() < 2 || !line.starts_with(' ') || !is_one_of(fields[0], {"+", "-", "~"})) {
      continue;
    }
    std::string& version = outcome[normalize_package_name(before(fields[1], "=="))];
    if (fields[0] != "-") {
      version = fields.size() > 3 ? sformat("{}{}", k_from_address, fields[3])
                                  : std::string(after(fields[1], "=="));
    }
    const bool is_understood = fields[0] == "-" || !version.empty();
    listed += !is_understood ? 0 : fields[0] == "~" ? 2 : 1;
  }
  const int64_t announced =
      count_after(output, "Would install ") + count_after(output, "Would uninstall ");
  const bool is_whole = listed == announced && (listed > 0 || has(output, "Would make no changes"));
  return is_whole ? std::optional(outcome) : std::nullopt;
}

// "Would install idna-3.22 six-1.16.0".
std::optional<Inventory> read_pip(std::string_view output)
{
  Inventory outcome;
  for (const std::string& word :
       words(before(after(sformat("\n{}", output), "\nWould install "), "\n"))) {
    const size_t dash = word.rfind('-');
    if (dash == std::string::npos) {
      return std::nullopt;
    }
    outcome[normalize_package_name(word.substr(0, dash))] = word.substr(dash + 1);
  }
  const bool has_nothing_to_do = has(output, "Requirement already satisfied")
                                 && !has(output, "Collecting ") && !has(output, "Processing ");
  return !outcome.empty() || has_nothing_to_do ? std::optional(outcome) : std::nullopt;
}

// "Package operations: 1 install, 1 update, 0 removals", then "  - Installing six (1.16.0)" and
// "  - Updating six (1.15.0 -> 1.16.0)".
std::optional<Inventory> read_poetry(std::string_view output)
{
  Inventory outcome;
  for (const std::string& line : words(output, "\r\n")) {
    const Strings fields = words(line, " ()");
    if (fields.size() >= 4 && !has(line, "Skipped")
        && is_one_of(fields[1], {"Installing", "Updating", "Downgrading", "Removing"})) {
      outcome[normalize_package_name(fields[2])] = fields[1] == "Removing" ? "" : fields.back();
    }
  }
  const Strings counts = split(before(after(output, "Package operations:"), "\n"), ",");
  int64_t announced = 0;
  for (const std::string& count : counts) {
    announced += has(count, "skipped") ? 0 : count_after(count, " ");
  }
  const bool has_nothing_to_do =
      has(output, "No dependencies to install") || has(output, "Nothing to add");
  const bool is_whole = std::ssize(outcome) == announced && (!counts.empty() || has_nothing_to_do);
  return is_whole ? std::optional(outcome) : std::nullopt;
}

// Warnings may stand before and after the document.
std::optional<Inventory> read_conda(std::string_view output)
{
  const size_t start = output.starts_with('{') ? 0 : std::min(output.find("\n{"), output.size());
  const Value document = parse_json(output.substr(start, output.rfind("\n}") + 2 - start));
  Inventory outcome;
  for (const Value& package : document["actions"]["UNLINK"].items) {
    outcome["conda:" + package["name"].text] = "";
  }
  for (const Value& package : document["actions"]["LINK"].items) {
    outcome["conda:" + package["name"].text] =
        package["version"].text + " " + package["build_string"].text;
  }
  const bool is_whole = outcome.empty() ? has(document["message"].text, "already installed")
                                        : !outcome.contains("conda:");
  return is_whole ? std::optional(outcome) : std::nullopt;
}

} // namespace

std::optional<Inventory> read_dry_run(Preview format, std::string_view output)
{
  return format == Preview::uv      ? read_uv(output)
         : format == Preview::pip   ? read_pip(output)
         : format == Preview::conda ? read_conda(output)
                                    : read_poetry(output);
}

} // namespace cuenv
