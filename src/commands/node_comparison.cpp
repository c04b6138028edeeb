#include "commands/node_comparison.hpp"

#include "util/format.hpp"

#include <map>

namespace cuenv {
namespace {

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
  const Strings frameworks = mapped(report["frameworks"].items, [](const Value& framework) {
    return framework["name"].text + " " + framework["version"].text;
  });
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
  std::ranges::replace(traits, std::string(), std::string("-"));
  return traits;
}

} // namespace

const Strings& trait_names()
{
  static const Strings names{"verdict", "findings", "driver", "runs CUDA", "kernel module",
                             "GPUs",    "CUDA",     "cuDNN",  "nvcc",      "frameworks"};
  return names;
}

std::vector<Group> group_nodes(const std::vector<Value>& reports)
{
  std::vector<Group> groups;
  for (const Value& report : reports) {
    const Strings traits = traits_of(report);
    Group* same = find_by(groups, &Group::traits, traits);
    Group& group = same ? *same : groups.emplace_back(Group{{}, traits, &report});
    append_unique(group.hosts, report["host"].text);
  }
  std::ranges::sort(groups, [](const Group& a, const Group& b) {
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
        findings.push_back({{.code = code_named(each["code"].text).value_or(Code::unverified),
                             .severity = severity == "error" ? Severity::error : Severity::warning,
                             .message = summarize(group.hosts, 3) + ": " + each["message"].text,
                             .package = each["package"].text},
                            Fix::by_hand(Manual::machine, each["fix"].text)});
      }
    }
  }
  sort_findings(findings);
  return findings;
}

} // namespace cuenv
