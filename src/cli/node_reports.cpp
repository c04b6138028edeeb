#include "cli/node_reports.hpp"

#include "util/disk.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {

std::string mark_with_rank(Host& host, const std::string& json)
{
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const std::optional<int64_t> rank = parse_integer(host.environment().text(name))) {
      return replace_all(json, "\n",
                         replace_all(replace_all(sformat("{:b}\n", *rank), "0", " "), "1", "\t"));
    }
  }
  return json;
}

std::vector<Value> read_node_reports(std::string_view text, const std::string& source)
{
  if (text.size() > k_largest_text) {
    throw bad_input(source + " is larger than 64 MiB",
                    "check that it is the output of `cuenv doctor --json`, and name fewer nodes");
  }
  std::map<std::string, std::string> by_task;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    std::string task(line.substr(line.find_last_not_of(" \t") + 1));
    // `srun --label` puts the rank in front.
    if (const std::string_view label = before(line, ": ");
        label != line && parse_integer(trim(label))) {
      task += label;
      line.remove_prefix(label.size() + 1);
    }
    by_task[task].append(line).append("\n");
  }
  std::vector<Value> reports;
  for (const auto& entry : by_task) {
    std::optional<std::vector<Value>> documents = parse_json_documents(entry.second);
    for (Value& document : std::move(documents).value_or(std::vector<Value>(1))) {
      if (document["host"].is_null() || document["findings"].is_null()) {
        throw bad_input(
            source + " holds something other than the output of `cuenv doctor --json`",
            "give each node a file of its own: srun --output=%N.json cuenv doctor --json");
      }
      reports.push_back(std::move(document));
    }
  }
  return reports;
}

} // namespace cuenv
