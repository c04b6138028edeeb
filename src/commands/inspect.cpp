#include "commands/inspect.hpp"

#include "catalog/libraries.hpp"
#include "catalog/packages.hpp"
#include "elf/elf_file.hpp"
#include "gpu/this_machine.hpp"
#include "protocol/probe.hpp"
#include "toolchain/library_files.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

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
           {{Code::damaged_library, Severity::warning,
             path + " has been deleted or replaced since it was loaded"},
            Fix::by_hand(Manual::shell,
                         "restart the job before it opens another part of that library")},
           findings);
      continue;
    }
    if (is_private_copy(path)) {
      continue;
    }
    if (is_pinned(path) && !process.view.empty()
        && !is_same_build(host, path_join(process.view, ElfFile::open(host, path)->soname), path)) {
      mark(library, "foreign",
           {{Code::foreign_library, Severity::warning,
             path + " is not of the toolchain that the job was started on"},
            Fix::by_setting("isolation", "strict").noting("`cuenv trace` shows who asks for it")},
           findings);
    }
    for (const auto& other : process.libraries) {
      if (!other.is_deleted && other.path != path && !is_private_copy(other.path)
          && component_of(path) && component_of(other.path) == component_of(path)
          && version_suffix(other.path)[0] == version_suffix(path)[0]
          && are_from_two_releases(host, path, other.path)) {
        mark(library, "mixed",
             {{Code::mixed_libraries, Severity::warning,
               sformat("{} and {} are from two releases", std::min(path, other.path),
                       std::max(path, other.path))},
              Fix::by_hand(Manual::shell, "start the job with `cuenv run`")},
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
  Inspected inspected{.process = process, .libraries = cuda_libraries_of(host, process, findings)};
  for (const std::string& name : framework_names(host)) {
    const auto is_its = [&](const MappedLibrary& library) {
      const std::string stem = library_stem(library.path);
      return is_one_of(stem, {"lib" + name, "lib" + name + "_cpu", "lib" + name + "_framework"})
             || has(library.path, "-packages/" + (name == "jax" ? "jaxlib" : name) + "/");
    };
    if (std::ranges::any_of(process.libraries, is_its)) {
      inspected.frameworks.push_back(name);
    }
  }
  for (const GpuUse& gpu : gpus) {
    if (const auto held = gpu.processes.find(static_cast<int>(process.pid));
        held != gpu.processes.end()) {
      inspected.memory = held->second < 0 ? inspected.memory
                                          : std::max<int64_t>(inspected.memory, 0) + held->second;
      inspected.usage.push_back(sformat(
          "{} on GPU {}",
          held->second < 0 ? "an unknown amount" : human_size(static_cast<uint64_t>(held->second)),
          gpu.index));
    }
  }
  if (!process.is_readable) {
    findings.push_back({{Code::unverified, Severity::note,
                         sformat("its child {} has ended or may not be examined", process.pid)}});
  }
  return inspected;
}

bool would_nvml_list_it(Host& host, std::span<const GpuUse> gpus)
{
  return !gpus.empty() && std::ranges::all_of(gpus, &GpuUse::lists_processes) && has_host_pids()
         && !read_machine(host).is_wsl;
}

GpuUsage usage_of(Host& host, int64_t pid, std::span<const Inspected> all,
                  std::span<const GpuUse> gpus, Findings& findings)
{
  Strings frameworks;
  bool is_listed = false;
  bool is_open = false;
  for (const Inspected& each : all) {
    is_listed = is_listed || !each.usage.empty();
    is_open = is_open || !each.process.devices.empty();
    for (const std::string& name : each.frameworks) {
      append_unique(frameworks, name);
    }
  }
  if (is_listed) {
    return {true, sformat("process {} is using a GPU", pid)};
  }
  if (is_open && !would_nvml_list_it(host, gpus)) {
    return {std::nullopt,
            sformat("process {} has a GPU open; whether it computes there cannot be told from here",
                    pid)};
  }
  if (!frameworks.empty()) {
    findings.push_back(
        {{Code::no_gpu, Severity::error,
          sformat("process {} has {} loaded and no GPU in use{}: it is computing on the CPU", pid,
                  join(frameworks, " and "), is_open ? " (one is open, with nothing on it)" : "")},
         Fix::by_hand(Manual::shell,
                      "unless it has only just started, stop it and start it with `cuenv run`, "
                      "which names the cause")});
  }
  return {false, sformat("process {} is not using a GPU", pid)};
}

} // namespace

Inspection inspect_job(Host& host, int64_t pid)
{
  const std::vector<RunningProcess> tree = process_tree(pid);
  const ProbeRequest request{
      .options = {probe::k_option_usage}, .environment = host.environment(), .timeout_seconds = 20};
  Inspection inspection{.gpus = ProbeReport::parse(run_probe(host, request)).uses};
  for (const RunningProcess& process : tree) {
    inspection.processes.push_back(inspect(host, process, inspection.gpus, inspection.findings));
  }
  inspection.usage =
      usage_of(host, pid, inspection.processes, inspection.gpus, inspection.findings);
  sort_findings(inspection.findings);
  return inspection;
}

} // namespace cuenv
