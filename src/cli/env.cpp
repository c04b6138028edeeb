#include "cli/report.hpp"
#include "shell/diff.hpp"
#include "shell/shell.hpp"

namespace cuenv {
namespace {

std::string as_json(const Evidence& evidence, const Environment::Changes& changes,
                    const Findings& findings)
{
  Value variables = Value::table();
  for (const auto& [name, value] : changes) {
    variables.set(name, value ? *value : Value());
  }
  return to_json(report_json(evidence, findings)
                     .set("env", variables)
                     .set("findings", findings_json(findings)));
}

} // namespace

int command_env(Host& host, const Options& options)
{
  const std::string format = options.json ? "json" : options.format;
  const auto [intent, selection, evidence, findings] =
      choose_toolchain(host, request_from(host, options));
  const Environment environment = prepare(host, intent, selection).environment;
  // A shell has an earlier profile to undo. A file is read elsewhere, and holds this profile alone.
  const bool is_for_shell = format.empty() || contains(shell_names(), format);
  Environment::Changes changes = is_for_shell ? environment.changes() : environment.own_changes();
  if (!is_for_shell) {
    changes.erase(k_state_variable);
  }
  if (format == "json") {
    print_code(as_json(evidence, has_error(findings) ? Environment::Changes() : changes, findings));
    return status_of(findings);
  }
  print_message(render_findings(findings, Style(Stream::err), Severity::warning, "cuenv: "));
  if (!has_error(findings)) {
    // A modulefile adds to the lists of whoever loads it, so it holds none of this user's entries.
    const bool is_modulefile = is_one_of(format, {"lmod", "tcl"});
    print_code(
        script_in(format, is_modulefile ? additions_to(intent.inherited, changes) : changes));
  }
  return status_of(findings);
}

} // namespace cuenv
