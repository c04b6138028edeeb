#include "commands/inspect.hpp"
#include "cli/report.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

std::string as_json(const Inspection& inspection)
{
  const auto& [all, gpus, usage, findings] = inspection;
  Value processes = Value::array();
  for (const Inspected& each : all) {
    const Value libraries = Value::array_of(each.libraries, [](const Marked& library) {
      return Value::table().set("path", library.path).set("marks", library.marks);
    });
    processes.add(Value::table()
                      .set("pid", each.process.pid)
                      .set("command", each.process.command)
                      .set("frameworks", each.frameworks)
                      .set("libraries", libraries)
                      .set("devices", each.process.devices)
                      .set("gpu_memory", each.memory < 0 ? Value() : each.memory));
  }
  const Value devices = Value::array_of(gpus, [](const GpuUse& gpu) {
    return Value::table()
        .set("index", gpu.index)
        .set("name", gpu.name)
        .set("utilization", gpu.utilization < 0 ? Value() : gpu.utilization);
  });
  return to_json(outcome_json(findings)
                     .set("uses_gpu", usage.uses_gpu ? *usage.uses_gpu : Value())
                     .set("processes", processes)
                     .set("gpus", devices)
                     .set("findings", findings_json(findings)));
}

std::string as_text(const Inspection& inspection)
{
  const auto& [all, gpus, usage, findings] = inspection;
  const Style style(Stream::out);
  std::string text;
  for (const Inspected& each : all) {
    if (&each != all.data() && each.libraries.empty() && each.frameworks.empty()
        && each.process.devices.empty()) {
      continue;
    }
    std::vector<Strings> rows{{"frameworks", join(each.frameworks, ", ")},
                              {"holds open", join(each.process.devices, ", ")},
                              {"GPU memory", join(each.usage, ", ")}};
    std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
    for (const Marked& library : each.libraries) {
      rows.push_back({"mapped", library.path
                                    + (library.marks.empty()
                                           ? ""
                                           : style.of(Severity::warning,
                                                      "  (" + join(library.marks, ", ") + ")"))});
    }
    text +=
        sformat("{}  {}\n{}\n", style.bold(std::to_string(each.process.pid)), each.process.command,
                rows.empty() ? "  no CUDA library is mapped\n" : style.table(rows, "  "));
  }
  for (const GpuUse& gpu : gpus) {
    text += sformat("GPU {} ({}) is {}\n", gpu.index, gpu.name,
                    gpu.utilization < 0 ? "of unknown load"
                                        : sformat("{}% busy, all users together", gpu.utilization));
  }
  return text + render_findings(findings, style) + style.bold(usage.text) + "\n";
}

} // namespace

int command_inspect(Host& host, const Options& options)
{
  const int64_t pid = parse_integer(options.subject).value_or(0);
  if (pid <= 0 || pid > INT32_MAX) {
    throw bad_input(sformat("\"{}\" is not a PID", options.subject),
                    "find the job's with `ps -u \"$USER\"`");
  }
  const Inspection inspection = inspect_job(host, pid);
  print(options.json ? as_json(inspection) : as_text(inspection));
  return status_of(inspection.findings);
}

} // namespace cuenv
