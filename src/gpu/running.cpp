#include "gpu/running.hpp"

#include "util/error.hpp"
#include "util/format.hpp"

#include <map>
#include <unordered_set>

namespace cuenv {
namespace {

constexpr std::string_view k_nul("\0", 1);

std::string view_in(std::string_view environment)
{
  const Strings entries = split(environment, k_nul);
  for (const std::string& entry : entries) {
    const std::string first(before(after(entry, "LD_LIBRARY_PATH="), ":"));
    if (entry.starts_with("LD_LIBRARY_PATH=") && has(first, "/views/") && has(first, "/cuenv")) {
      return first;
    }
  }
  return {};
}

RunningProcess read_process(int64_t pid)
{
  const std::string proc = sformat("/proc/{}", pid);
  const std::optional<std::string> maps = read_file_now(proc + "/maps");
  RunningProcess process{.pid = pid,
                         .command = join(words(read_file_now(proc + "/cmdline", 200).value_or(""),
                                               std::string_view("\0\n", 2)),
                                         " "),
                         .libraries = libraries_in_maps(maps.value_or("")),
                         .view = view_in(read_file_now(proc + "/environ").value_or("")),
                         .is_readable = maps.has_value()};
  for (const std::string& descriptor : list_directory_now(proc + "/fd")) {
    const std::string target = link_text(sformat("{}/fd/{}", proc, descriptor));
    if (target == "/dev/dxg"
        || (target.starts_with("/dev/nvidia") && parse_integer(after(target, "nvidia")))) {
      append_unique(process.devices, target);
    }
  }
  return process;
}

// The fields of /proc/PID/stat after the name, which may hold anything.
Strings status_of(std::string_view pid)
{
  const std::string stat = read_file_now(sformat("/proc/{}/stat", pid)).value_or("");
  return words(std::string_view(stat).substr(stat.rfind(')') + 1));
}

} // namespace

std::vector<MappedLibrary> libraries_in_maps(std::string_view maps)
{
  constexpr std::string_view k_deleted = " (deleted)";
  std::vector<MappedLibrary> libraries;
  std::unordered_set<std::string_view> seen;
  while (!maps.empty()) {
    const std::string_view line = take_line(maps);
    const std::string_view path = line.substr(std::min(line.find('/'), line.size()));
    if (has(path, ".so") && seen.insert(path).second) {
      const bool is_deleted = path.ends_with(k_deleted);
      libraries.push_back(
          {std::string(path.substr(0, path.size() - (is_deleted ? k_deleted.size() : 0))),
           is_deleted});
    }
  }
  return libraries;
}

std::vector<RunningProcess> process_tree(int64_t pid)
{
  std::vector<RunningProcess> tree{read_process(pid)};
  const Strings status = status_of(std::to_string(pid));
  if (status.empty() || is_one_of(status[0], {"Z", "X"})) {
    throw bad_input(sformat("there is no running process {}", pid),
                    "find the job's PID with `ps -u \"$USER\"`, on the node where it runs");
  }
  if (!tree[0].is_readable) {
    throw bad_input(sformat("process {} belongs to another user (uid {}), or may not be examined",
                            pid, stamp_now(sformat("/proc/{}", pid)).owner),
                    "run cuenv inspect as that user, or as root");
  }
  std::multimap<int64_t, int64_t> children;
  for (const std::string& name : list_directory_now("/proc")) {
    const Strings fields = parse_integer(name) ? status_of(name) : Strings();
    if (fields.size() > 1 && fields[0] != "Z") {
      children.emplace(parse_integer(fields[1]).value_or(0), parse_integer(name).value_or(0));
    }
  }
  for (size_t next = 0; next < tree.size(); ++next) {
    const auto [first, last] = children.equal_range(tree[next].pid);
    for (auto child = first; child != last; ++child) {
      tree.push_back(read_process(child->second));
    }
    children.erase(first, last);
  }
  return tree;
}

std::vector<RunningJob> jobs_using(Host& host, const std::string& prefix)
{
  Strings places{prefix};
  for (const std::string& path : host.glob(prefix, "lib/python*/site-packages/*")) {
    if (stamp_now(path, FinalLink::kept).is_link()) {
      places.push_back(host.real_path(path));
    }
  }
  // conda's first environment holds all the others.
  const auto is_inside = [&](const MappedLibrary& library) {
    return !is_within(library.path, prefix + "/envs")
           && std::ranges::any_of(
               places, [&](const std::string& place) { return is_within(library.path, place); });
  };
  std::vector<RunningJob> jobs;
  for (const std::string& name : list_directory_now("/proc")) {
    const std::optional<int64_t> pid = parse_integer(name);
    const std::string maps = pid ? read_file_now(sformat("/proc/{}/maps", name)).value_or("") : "";
    if (pid != getpid() && std::ranges::any_of(libraries_in_maps(maps), is_inside)) {
      jobs.push_back({*pid, std::string(trim(read_kernel_file(sformat("/proc/{}/comm", name))))});
    }
  }
  return jobs;
}

bool has_host_pids()
{
  return link_text("/proc/self/ns/pid") == "pid:[4026531836]"; // the kernel's number for the first
}

} // namespace cuenv
