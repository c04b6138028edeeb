// doctor --compare

#include "cli/node_reports.hpp"
#include "cli/report.hpp"
#include "commands/node_comparison.hpp"
#include "util/disk.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

namespace cuenv {
namespace {

// A pipe is as good as a file here.
std::vector<Value> read_reports(const Strings& files)
{
  std::vector<Value> reports;
  for (const std::string& file : files) {
    const std::string source = file == "-" ? "the input" : file;
    const Descriptor input(file == "-" ? dup(STDIN_FILENO)
                                       : open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const bool is_open = input && fcntl(input.get(), F_SETFL, 0) == 0;
    const auto text = is_open ? read_opened(input, k_largest_text + 1) : std::nullopt;
    if (!text) {
      throw bad_input(sformat("cannot read {}: {}", file, strerror(errno)),
                      "name files that `cuenv doctor --json` wrote, or - for stdin");
    }
    if (trim(*text).empty()) {
      throw bad_input(sformat("{} holds no report", source),
                      "see why `cuenv doctor --json` failed there; it says so on stderr");
    }
    append(reports, read_node_reports(*text, source));
  }

  std::ranges::sort(reports, {}, [](const Value& report) { return report["host"].text; });
  return reports;
}

} // namespace

int command_compare(Host& /*host*/, const Options& options)
{
  const std::vector<Value> reports = read_reports(options.files);
  const std::vector<Group> groups = group_nodes(reports);
  const Findings findings = findings_of(groups);
  const Style style(Stream::out);

  std::vector<Strings> rows{{"", "node"}};
  Value listed = Value::array();
  for (const Group& group : groups) {
    rows[0].push_back(style.bold(summarize(group.hosts, 3)));
    listed.add(Value::table().set("hosts", group.hosts));
  }
  Strings differences;
  for (size_t trait = 0; trait < trait_names().size(); ++trait) {
    Strings& row = rows.emplace_back(Strings{"", trait_names()[trait]});
    for (size_t column = 0; column < groups.size(); ++column) {
      const std::string& value = groups[column].traits[trait];
      const bool differs = value != groups[0].traits[trait];
      row[0] = differs ? "*" : row[0];
      row.push_back(differs ? style.of(Severity::warning, value) : value);
      listed.items[column].set(replace_all(lowercase(trait_names()[trait]), " ", "_"),
                               value == "-" ? Value() : value);
    }
    if (!row[0].empty()) {
      differences.push_back(trait_names()[trait]);
    }
  }
  if (options.json) {
    print(to_json(outcome_json(findings)
                      .set("groups", listed)
                      .set("differences", differences)
                      .set("findings", findings_json(findings))));
  } else {
    print(sformat("{}\n{}\n{}{}", style.table(rows),
                  differences.empty() ? "the nodes agree"
                                      : "* the nodes differ in: " + join(differences, ", "),
                  render_findings(findings, style), render_verdict(findings, style)));
  }
  return status_of(findings);
}

} // namespace cuenv
