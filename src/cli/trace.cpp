#include "launch/trace.hpp"
#include "cli/report.hpp"
#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

namespace cuenv {
namespace {

// The trace, held against what `check` predicts.
class Comparison {
public:
  Comparison(const Facts& facts, const std::vector<TracedProcess>& processes)
      : m_predicted(libraries_of(facts)), m_libraries(facts.profile.libraries)
  {
    const size_t listed = m_libraries.size();
    for (const TracedProcess& process : processes) {
      for (const TracedLoad& load : process.loads) {
        // What one of NVIDIA's libraries brings in is covered once that library is.
        if (!load.path.empty() && !predicted(load.name) && !is_expected(load)
            && !is_cuda_library(load.requester)) {
          append_unique(m_libraries, load.name);
        }
      }
    }
    m_libraries.resize(m_libraries.size() == listed ? 0 : m_libraries.size());
  }

  // How a load differs from the prediction; empty if it does not.
  std::string difference(const TracedLoad& load) const
  {
    const Library* library = predicted(load.name);
    if (is_expected(load) || (load.path.empty() && (!library || library->path.empty()))) {
      return {};
    }
    if (!library) {
      return "not predicted";
    }
    return "predicted: " + (library->path.empty() ? "not found" : library->path);
  }

  // The profile's `libraries` with what was missed; empty if nothing was.
  const Strings& libraries() const { return m_libraries; }

private:
  const Library* predicted(const std::string& name) const
  {
    const auto found =
        std::find_if(m_predicted.begin(), m_predicted.end(),
                     [&](const Library& each) { return each.name == base_name(name); });
    return found == m_predicted.end() ? nullptr : &*found;
  }

  // The driver's own parts are its own affair.
  bool is_expected(const TracedLoad& load) const
  {
    return (kind_of(load.name) == LibraryKind::driver && stem_of(load.name) != "libcuda")
           || (!load.path.empty()
               && std::any_of(m_predicted.begin(), m_predicted.end(),
                              [&](const Library& each) { return each.path == load.path; }));
  }

  std::vector<Library> m_predicted;
  Strings m_libraries;
};

std::string as_json(const std::vector<TracedProcess>& processes, const Comparison& comparison,
                    int status)
{
  Value listed = Value::array();
  for (const TracedProcess& process : processes) {
    Value loads = Value::array();
    for (const TracedLoad& load : process.loads) {
      loads.add(Value::table()
                    .set("name", load.name)
                    .set("path", Value::or_null(load.path))
                    .set("needed_by", load.requester)
                    .set("difference", Value::or_null(comparison.difference(load))));
    }
    listed.add(Value::table()
                   .set("pid", process.pid)
                   .set("program", process.program)
                   .set("libraries", loads));
  }
  return to_json(Value::table()
                     .set("schema", k_schema)
                     .set("status", status)
                     .set("processes", listed)
                     .set("suggested_libraries", comparison.libraries()));
}

std::string as_text(const std::vector<TracedProcess>& processes, const Comparison& comparison)
{
  std::string text = processes.empty() ? "cuenv trace: no process asked for a CUDA library\n" : "";
  for (const TracedProcess& process : processes) {
    std::vector<Strings> rows;
    for (const TracedLoad& load : process.loads) {
      const std::string difference = comparison.difference(load);
      rows.push_back({difference.empty() ? "" : "!", base_name(load.name),
                      "for " + base_name(load.requester),
                      (load.path.empty() ? load.failure : load.path)
                          + (difference.empty() ? "" : "  (" + difference + ")")});
    }
    text += sformat("cuenv trace: process {}, {}\n{}", process.pid, process.program, table(rows));
  }
  Strings quoted;
  for (const std::string& name : comparison.libraries()) {
    quoted.push_back(toml_string(name));
  }
  return text
         + (quoted.empty() ? ""
                           : sformat("to have `cuenv check` cover these, put this in the "
                                     "profile:\nlibraries = [{}]\n",
                                     join(quoted, ", ")));
}

// So that the parent sees the very end that the command had.
void die_of(int signal)
{
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
}

} // namespace

int command_trace(Host& host, const Options& options)
{
  Launch launch(host, request_from(host, options));
  launch.prepare();
  const Findings findings = launch.verify();
  print_message(render_for_launch(findings, Palette(Stream::err)));
  // What is broken is often the very thing to trace, so only the lack of a toolchain stops it.
  if (!launch.facts().toolchain() && launch.facts().selection.shortfall
      && has_error(launch.verify_toolchain())) {
    return k_exit_refused;
  }
  // A bad path should fail now, and not after the job.
  const Descriptor output(
      options.output.empty()
          ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
          : open(options.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!output && !options.output.empty()) {
    throw_cannot("write", options.output);
  }

  const Trace trace = run_traced(launch, options.command);
  const int status = trace.exit.signal == 0 ? trace.exit.code : 128 + trace.exit.signal;
  const Comparison comparison(launch.facts(), trace.processes);
  std::signal(SIGPIPE, SIG_IGN);
  if (!write_all(output.get(), options.json ? as_json(trace.processes, comparison, status)
                                            : as_text(trace.processes, comparison))) {
    print_message(
        sformat("cuenv: warning: the trace could not be written to {}\n", options.output));
  }
  if (trace.exit.signal != 0) {
    die_of(trace.exit.signal);
  }
  return status;
}

} // namespace cuenv
