#include "commands/trace.hpp"

#include "catalog/libraries.hpp"
#include "host/directories.hpp"
#include "plan/guard.hpp"
#include "protocol/guard.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

// The loader tells of each name that it seeks, of each file that it tries, and of each that it
// maps. That a search failed, or ended at a file already mapped, shows only in what does not
// follow.
class Reader {
public:
  explicit Reader(Host& host) : m_host(host) {}

  void read(std::string_view kind, const std::string& first, const std::string& second)
  {
    if (kind == guard::k_trace_ask) {
      settle();
      m_pending = TracedLoad{first, second.empty() ? process.program : m_host.real_path(second)};
      m_last_attempt = has(first, "/") ? first : "";
    } else if (kind == guard::k_trace_attempt) {
      m_last_attempt = first;
    } else if (kind == guard::k_trace_loaded) {
      TracedLoad load = m_pending.value_or(TracedLoad{first, process.program});
      load.path = m_host.real_path(first);
      m_pending.reset();
      add(std::move(load));
    }
  }

  void settle()
  {
    if (!m_pending) {
      return;
    }
    TracedLoad load = *std::exchange(m_pending, std::nullopt);
    const auto file = ElfFile::open(m_host, m_last_attempt);
    if (file->is_sound() && file->machine == host_machine()) {
      load.path = m_host.real_path(m_last_attempt);
    } else if (m_last_attempt.starts_with(guard::k_refusal)) {
      load.failure = "refused: the pinned toolchain has none";
    } else {
      load.failure =
          m_host.exists(m_last_attempt) ? m_last_attempt + ": " + file->problem : "not found";
    }
    add(std::move(load));
  }

  TracedProcess process;

private:
  void add(TracedLoad load)
  {
    std::vector<TracedLoad>& loads = process.loads;
    // A library that tries several spellings of one name has not failed until the last does.
    while (!load.path.empty() && !loads.empty() && loads.back().path.empty()
           && loads.back().requester == load.requester
           && library_stem(loads.back().name) == library_stem(load.name)
           && version_suffix(loads.back().name).size() > 1
           && version_suffix(loads.back().name).starts_with(version_suffix(load.name))) {
      loads.pop_back();
    }
    const auto repeats = [&](const TracedLoad& other) {
      return load.path.empty() ? other.name == load.name && other.path.empty()
                               : other.path == load.path;
    };
    if ((is_cuda_library(load.name) || is_cuda_library(load.path))
        && std::ranges::none_of(loads, repeats)) {
      loads.push_back(std::move(load));
    }
  }

  Host& m_host;
  std::optional<TracedLoad> m_pending;
  std::string m_last_attempt;
};

// The processes in the guard's records.
std::vector<TracedProcess> parse_trace(Host& host, std::string_view log)
{
  const Strings fields = split(log, std::string_view("\0", 1));
  std::vector<Reader> readers;
  std::map<std::string, size_t> current; // by PID; an exec starts anew
  for (size_t at = 0; at + 4 < fields.size(); at += 4) {
    const std::string& pid = fields[at + 1];
    if (fields[at] == guard::k_trace_start) {
      current[pid] = readers.size();
      readers.emplace_back(host).process = {parse_integer(pid).value_or(0), fields[at + 2], {}};
    } else if (current.contains(pid)) {
      readers[current[pid]].read(fields[at], fields[at + 2], fields[at + 3]);
    }
  }
  std::vector<TracedProcess> processes;
  for (Reader& reader : readers) {
    reader.settle();
    if (!reader.process.loads.empty()) {
      processes.push_back(std::move(reader.process));
    }
  }
  return processes;
}

} // namespace

bool can_be_traced(const Verdict& verdict)
{
  const auto is_fatal = [](const Fault& fault) {
    return fault.scope == Scope::toolchain && fault.severity == Severity::error;
  };
  return verdict.evidence.toolchain() || !verdict.evidence.selection.shortfall
         || std::ranges::none_of(verdict.faults, is_fatal);
}

Trace run_traced(Host& host, const Verdict& verdict, const Strings& command)
{
  const std::string home = private_directory(host, "cuenv");
  claim_private_directory(home);
  const TemporaryTree scratch(make_unique_directory(home + "/trace-"));
  const std::string log = scratch.path() + "/log";
  write_file(log, "", {.durable = false});

  Environment environment = verdict.plan.environment;
  add_guard(host, environment);
  reserve_static_tls(environment, verdict.evidence.simulations);
  environment.set(guard::k_trace_variable, log);
  const std::optional<Command>& resolved = verdict.plan.intent.target.command;
  Trace trace{.exit = run_child({.program = resolved ? resolved->program : command[0],
                                 .arguments = command,
                                 .environment = environment,
                                 .output = Child::Output::inherited})};
  Host afterwards = host.anew(); // the command may have changed any file
  trace.processes = parse_trace(afterwards, read_file_now(log).value_or(""));
  return trace;
}

} // namespace cuenv
