#include "cli/report.hpp"
#include "gpu/running.hpp"
#include "protocol/probe.hpp"
#include "toolchain/libraries.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

struct Marked {
  std::string path;
  Strings marks;
};

struct Inspected {
  const RunningProcess* process;
  Strings frameworks;
  std::vector<Marked> libraries;
  Strings usage; // one line for each GPU on which NVML lists it
  int64_t memory = -1;
};

void mark(Marked& library, const char* word, const Finding& finding, Findings& findings)
{
  library.marks.emplace_back(word);
  findings.push_back(finding);
}

std::vector<Marked> cuda_libraries_of(Host& host, const RunningProcess& process, Findings& findings)
{
  std::vector<Marked> marked;
  for (const auto& [path, is_deleted] : process.libraries) {
    if (!is_cuda_library(path)) {
      continue;
    }
    Marked& library = marked.emplace_back(Marked{path, {}});
    if (is_deleted) {
      mark(library, "deleted",
           {Code::damaged_library, Severity::warning,
            path + " has been deleted or replaced since it was loaded",
            Fix::by_hand("restart the job before it opens another part of that library")},
           findings);
      continue;
    }
    if (is_private_copy(path)) {
      continue;
    }
    if (is_pinned(path) && !process.view.empty()
        && !is_same_build(host, path_join(process.view, ElfFile::open(host, path)->soname), path)) {
      mark(library, "foreign",
           {Code::foreign_library, Severity::warning,
            path + " is not of the toolchain that the job was started on",
            Fix::by_setting("isolation", "strict").noting("`cuenv trace` shows who asks for it")},
           findings);
    }
    for (const auto& other : process.libraries) {
      if (!other.is_deleted && other.path != path && !is_private_copy(other.path)
          && component_of(path) && component_of(other.path) == component_of(path)
          && version_suffix(other.path)[0] == version_suffix(path)[0]
          && are_from_two_releases(host, path, other.path)) {
        mark(library, "mixed",
             {Code::mixed_libraries, Severity::warning,
              sformat("{} and {} are from two releases", std::min(path, other.path),
                      std::max(path, other.path)),
              Fix::by_hand("start the job with `cuenv run`")},
             findings);
        break;
      }
    }
  }
  return marked;
}

Inspected inspect(Host& host, const RunningProcess& process, const std::vector<GpuUse>& gpus,
                  Findings& findings)
{
  Inspected inspected{.process = &process, .libraries = cuda_libraries_of(host, process, findings)};
  for (const std::string& name : framework_names()) {
    const auto is_its = [&](const MappedLibrary& library) {
      const std::string stem = library_stem(library.path);
      return is_one_of(stem, {"lib" + name, "lib" + name + "_cpu", "lib" + name + "_framework"})
             || has(library.path, "-packages/" + (name == "jax" ? "jaxlib" : name) + "/");
    };
    if (std::any_of(process.libraries.begin(), process.libraries.end(), is_its)) {
      inspected.frameworks.push_back(name);
    }
  }
  for (const GpuUse& gpu : gpus) {
    if (const auto held = gpu.processes.find(static_cast<int>(process.pid));
        held != gpu.processes.end()) {
      inspected.memory = held->second < 0 ? inspected.memory
                                          : std::max<int64_t>(inspected.memory, 0) + held->second;
      inspected.usage.push_back(
          sformat("{} on GPU {}",
                  held->second < 0 ? "memory" : human_size(static_cast<uint64_t>(held->second)),
                  gpu.index));
    }
  }
  if (!process.is_readable) {
    findings.push_back({Code::unverified, Severity::note,
                        sformat("its child {} has ended or may not be examined", process.pid)});
  }
  return inspected;
}

struct Verdict {
  std::optional<bool> uses_gpu;
  std::string text;
};

Verdict judge(int64_t pid, const std::vector<Inspected>& all, bool nvml_would_know,
              Findings& findings)
{
  Strings frameworks;
  bool is_listed = false;
  bool is_open = false;
  for (const Inspected& each : all) {
    is_listed = is_listed || !each.usage.empty();
    is_open = is_open || !each.process->devices.empty();
    for (const std::string& name : each.frameworks) {
      append_unique(frameworks, name);
    }
  }
  if (is_listed) {
    return {true, sformat("process {} is using a GPU", pid)};
  }
  if (is_open && !nvml_would_know) {
    return {std::nullopt,
            sformat("process {} has a GPU open; whether it computes there cannot be told from here",
                    pid)};
  }
  if (!frameworks.empty()) {
    findings.push_back(
        {Code::no_gpu, Severity::error,
         sformat("process {} has {} loaded and no GPU in use{}: it is computing on the CPU", pid,
                 join(frameworks, " and "), is_open ? " (one is open, with nothing on it)" : ""),
         Fix::by_hand("unless it has only just started, stop it and start it with `cuenv run`, "
                      "which names the cause")});
  }
  return {false, sformat("process {} is not using a GPU", pid)};
}

std::string as_json(const std::vector<Inspected>& all, const std::vector<GpuUse>& gpus,
                    const Verdict& verdict, const Findings& findings)
{
  Value processes = Value::array();
  for (const Inspected& each : all) {
    Value libraries = Value::array();
    for (const Marked& library : each.libraries) {
      libraries.add(Value::table().set("path", library.path).set("marks", library.marks));
    }
    processes.add(Value::table()
                      .set("pid", each.process->pid)
                      .set("command", each.process->command)
                      .set("frameworks", each.frameworks)
                      .set("libraries", libraries)
                      .set("devices", each.process->devices)
                      .set("gpu_memory", each.memory < 0 ? Value() : each.memory));
  }
  Value devices = Value::array();
  for (const GpuUse& gpu : gpus) {
    devices.add(Value::table()
                    .set("index", gpu.index)
                    .set("name", gpu.name)
                    .set("utilization", gpu.utilization < 0 ? Value() : gpu.utilization));
  }
  return to_json(Value::table()
                     .set("schema", k_schema)
                     .set("ok", !has_error(findings))
                     .set("uses_gpu", verdict.uses_gpu ? *verdict.uses_gpu : Value())
                     .set("processes", processes)
                     .set("gpus", devices)
                     .set("findings", findings_json(findings)));
}

std::string as_text(const std::vector<Inspected>& all, const std::vector<GpuUse>& gpus,
                    const Verdict& verdict, const Findings& findings)
{
  const Palette palette(Stream::out);
  std::string text;
  for (const Inspected& each : all) {
    if (&each != all.data() && each.libraries.empty() && each.frameworks.empty()
        && each.process->devices.empty()) {
      continue;
    }
    std::vector<Strings> rows{{"frameworks", join(each.frameworks, ", ")},
                              {"holds open", join(each.process->devices, ", ")},
                              {"GPU memory", join(each.usage, ", ")}};
    std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
    for (const Marked& library : each.libraries) {
      rows.push_back({"mapped", library.path
                                    + (library.marks.empty()
                                           ? ""
                                           : palette.of(Severity::warning,
                                                        "  (" + join(library.marks, ", ") + ")"))});
    }
    text += sformat("{}  {}\n{}\n", palette.bold(std::to_string(each.process->pid)),
                    each.process->command,
                    rows.empty() ? "  no CUDA library is mapped\n" : table(rows, "  "));
  }
  for (const GpuUse& gpu : gpus) {
    text += sformat("GPU {} ({}) is {}\n", gpu.index, gpu.name,
                    gpu.utilization < 0 ? "of unknown load"
                                        : sformat("{}% busy, all users together", gpu.utilization));
  }
  return text + render_findings(findings, palette) + palette.bold(verdict.text) + "\n";
}

} // namespace

int command_inspect(Host& host, const Options& options)
{
  const int64_t pid = parse_integer(options.subject).value_or(0);
  if (pid <= 0 || pid > INT32_MAX) {
    throw bad_input(sformat("\"{}\" is not a PID", options.subject),
                    "find the job's with `ps -u \"$USER\"`");
  }
  const std::vector<RunningProcess> tree = process_tree(pid);
  const ProbeReport nvml = ProbeReport::parse(run_probe(host, {.options = {probe::k_option_usage},
                                                               .environment = host.environment(),
                                                               .timeout_seconds = 20}));
  Findings findings;
  std::vector<Inspected> all;
  all.reserve(tree.size());
  for (const RunningProcess& process : tree) {
    all.push_back(inspect(host, process, nvml.uses, findings));
  }
  const bool lists_all = std::all_of(nvml.uses.begin(), nvml.uses.end(),
                                     [](const GpuUse& gpu) { return gpu.lists_processes; });
  const Verdict verdict = judge(
      pid, all, !nvml.uses.empty() && lists_all && has_host_pids() && !Machine::read(host).is_wsl,
      findings);
  sort_findings(findings);
  print(options.json ? as_json(all, nvml.uses, verdict, findings)
                     : as_text(all, nvml.uses, verdict, findings));
  return status_of(findings);
}

} // namespace cuenv
