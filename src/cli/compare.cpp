// doctor --compare

#include "cli/node_reports.hpp"
#include "cli/report.hpp"
#include "util/descriptor.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace cuenv {
namespace {

const Strings k_traits{"verdict", "findings", "driver", "runs CUDA", "kernel module",
                       "GPUs",    "CUDA",     "cuDNN",  "nvcc",      "frameworks"};

// Nodes that agree in every trait.
struct Group {
  Strings hosts;
  Strings traits;
  const Value* report;
};

Strings traits_of(const Value& report)
{
  Strings codes;
  for (const Value& finding : report["findings"].items) {
    if (finding["severity"].text != "note") {
      append_unique(codes, finding["code"].text);
    }
  }
  std::map<std::string, int> counts;
  for (const Value& device : report["devices"].items) {
    ++counts[sformat("{} ({})", device["name"].text, device["compute_capability"].text)];
  }
  Strings gpus;
  for (const auto& [name, count] : counts) {
    gpus.push_back(sformat("{} x {}", count, name));
  }
  Strings frameworks;
  for (const Value& framework : report["frameworks"].items) {
    frameworks.push_back(framework["name"].text + " " + framework["version"].text);
  }
  const Value& driver = report["driver"];
  Strings traits{report["ok"].text == "true" ? "ok" : "not ok",
                 join(codes, ", "),
                 driver["version"].is_null() ? driver["path"].text : driver["version"].text,
                 driver["cuda"].text,
                 report["kernel_module"].text,
                 join(gpus, ", "),
                 report["cuda"]["version"].text,
                 report["cudnn"]["version"].text,
                 report["nvcc"]["version"].text,
                 join(frameworks, ", ")};
  std::replace(traits.begin(), traits.end(), std::string(), std::string("-"));
  return traits;
}

// A pipe is as good as a file here.
std::vector<Value> read_reports(const Strings& files)
{
  std::vector<Value> reports;
  for (const std::string& file : files) {
    const Descriptor input(file == "-" ? dup(STDIN_FILENO)
                                       : open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string text;
    if (!input || fcntl(input.get(), F_SETFL, 0) != 0
        || !read_all(input.get(), k_largest_text, text)) {
      throw bad_input(sformat("cannot read {}: {}", file, strerror(errno)),
                      "name files that `cuenv doctor --json` wrote, or - for stdin");
    }
    if (trim(text).empty()) {
      throw bad_input(sformat("{} holds no report", file == "-" ? "the input" : file),
                      "see why `cuenv doctor --json` failed there; it says so on stderr");
    }
    for (Value& report : read_node_reports(text, file == "-" ? "the input" : file)) {
      reports.push_back(std::move(report));
    }
  }

  std::sort(reports.begin(), reports.end(),
            [](const Value& a, const Value& b) { return a["host"].text < b["host"].text; });
  return reports;
}

// The largest group goes first, so that the odd ones stand out after it.
std::vector<Group> group_nodes(const std::vector<Value>& reports)
{
  std::vector<Group> groups;
  for (const Value& report : reports) {
    const Strings traits = traits_of(report);
    const auto same = std::find_if(groups.begin(), groups.end(),
                                   [&](const Group& group) { return group.traits == traits; });
    append_unique(
        (same == groups.end() ? groups.emplace_back(Group{{}, traits, &report}) : *same).hosts,
        report["host"].text);
  }
  std::sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) {
    return a.hosts.size() == b.hosts.size() ? a.hosts < b.hosts : a.hosts.size() > b.hosts.size();
  });
  return groups;
}

Findings findings_of(const std::vector<Group>& groups)
{

  Findings findings;
  for (const Group& group : groups) {
    for (const Value& each : (*group.report)["findings"].items) {
      if (const std::string& severity = each["severity"].text; severity != "note") {
        // A code from a newer cuenv is not known here, and another node's fix is done by hand.
        findings.push_back({.code = code_named(each["code"].text).value_or(Code::unverified),
                            .severity = severity == "error" ? Severity::error : Severity::warning,
                            .message = summarize(group.hosts, 3) + ": " + each["message"].text,
                            .fix = Fix::by_hand(each["fix"].text),
                            .package = each["package"].text});
      }
    }
  }
  sort_findings(findings);
  return findings;
}

} // namespace

int command_compare(Host& /*host*/, const Options& options)
{
  const std::vector<Value> reports = read_reports(options.files);
  const std::vector<Group> groups = group_nodes(reports);
  const Findings findings = findings_of(groups);
  const Palette palette(Stream::out);

  std::vector<Strings> rows{{"", "node"}};
  Value listed = Value::array();
  for (const Group& group : groups) {
    rows[0].push_back(palette.bold(summarize(group.hosts, 3)));
    listed.add(Value::table().set("hosts", group.hosts));
  }
  Strings differences;
  for (size_t trait = 0; trait < k_traits.size(); ++trait) {
    Strings& row = rows.emplace_back(Strings{"", k_traits[trait]});
    for (size_t column = 0; column < groups.size(); ++column) {
      const std::string& value = groups[column].traits[trait];
      const bool differs = value != groups[0].traits[trait];
      row[0] = differs ? "*" : row[0];
      row.push_back(differs ? palette.of(Severity::warning, value) : value);
      listed.items[column].set(replace_all(lowercase(k_traits[trait]), " ", "_"),
                               value == "-" ? Value() : value);
    }
    append(differences, row[0].empty() ? Strings() : Strings{k_traits[trait]});
  }
  if (options.json) {
    print(to_json(Value::table()
                      .set("schema", k_schema)
                      .set("ok", !has_error(findings))
                      .set("groups", listed)
                      .set("differences", differences)
                      .set("findings", findings_json(findings))));
  } else {
    print(sformat("{}\n{}\n{}{}", table(rows),
                  differences.empty() ? "the nodes agree"
                                      : "* the nodes differ in: " + join(differences, ", "),
                  render_findings(findings, palette), render_verdict(findings, palette)));
  }
  return status_of(findings);
}

} // namespace cuenv
