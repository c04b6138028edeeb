#include "cli/report.hpp"
#include "commands/trace_comparison.hpp"
#include "util/format.hpp"
#include "util/toml_edit.hpp"
#include "util/write.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>

namespace cuenv {
namespace {

std::string as_json(const std::vector<TracedProcess>& processes, const Comparison& comparison,
                    int status)
{
  Value listed = Value::array();
  for (const TracedProcess& process : processes) {
    const Value loads = Value::array_of(process.loads, [&](const TracedLoad& load) {
      return Value::table()
          .set("name", load.name)
          .set("path", Value::or_null(load.path))
          .set("needed_by", load.requester)
          .set("difference", Value::or_null(comparison.difference(load)));
    });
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

std::string as_text(const std::vector<TracedProcess>& processes, const Comparison& comparison,
                    const Style& style)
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
    text +=
        sformat("cuenv trace: process {}, {}\n{}", process.pid, process.program, style.table(rows));
  }
  if (!comparison.libraries().empty()) {
    text += sformat("to have `cuenv check` cover these, put this in the profile:\nlibraries = {}\n",
                    toml_text(comparison.libraries()));
  }
  return text;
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
  const Verdict verdict = [&] {
    const Progress progress(k_checking);
    return check(host, request_from(host, options));
  }();
  print_message(render_for_launch(verdict.findings, Style(Stream::err)));
  if (!can_be_traced(verdict)) {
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

  const Trace trace = run_traced(host, verdict, options.command);
  const int status = trace.exit.signal == 0 ? trace.exit.code : 128 + trace.exit.signal;
  const Comparison comparison(verdict.evidence, trace.processes);
  std::signal(SIGPIPE, SIG_IGN);
  if (!write_all(output.get(),
                 fit_to_show(options.json ? as_json(trace.processes, comparison, status)
                                          : as_text(trace.processes, comparison,
                                                    options.output.empty() ? Style(Stream::err)
                                                                           : Style::plain())))) {
    print_message(
        sformat("cuenv: warning: the trace could not be written to {}\n", options.output));
  }
  if (trace.exit.signal != 0) {
    die_of(trace.exit.signal);
  }
  return status;
}

} // namespace cuenv
