#include "cli/report.hpp"
#include "shell/diff.hpp"
#include "shell/shell.hpp"

namespace cuenv {
namespace {

std::string as_json(const Facts& facts, const Environment::Changes& changes,
                    const Findings& findings)
{
  Value variables = Value::table();
  for (const auto& [name, value] : changes) {
    variables.set(name, value ? *value : Value());
  }
  return to_json(
      report_json(facts, findings).set("env", variables).set("findings", findings_json(findings)));
}

// A modulefile adds to the lists of whoever loads it, so it holds none of this user's entries.
Environment::Changes additions(Environment::Changes changes, const Environment& inherited)
{
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "LD_AUDIT", "GLIBC_TUNABLES", "XLA_FLAGS"}) {
    const auto change = changes.find(name);
    if (change == changes.end()) {
      continue;
    }
    const char* separator = change->first == "XLA_FLAGS" ? " " : ":";
    const Strings theirs = words(inherited.text(name), separator);
    Strings entries = words(change->second.value_or(""), separator);
    std::erase_if(entries, [&](const std::string& entry) { return contains(theirs, entry); });
    change->second = join(entries, separator);
    if (entries.empty()) {
      changes.erase(change);
    }
  }
  return changes;
}

} // namespace

int command_env(Host& host, const Options& options)
{
  const std::string format = options.json ? "json" : options.format;
  Launch launch(host, request_from(host, options));
  launch.prepare();
  const Facts& facts = launch.facts();
  const Findings findings = launch.verify_toolchain();
  // A shell has an earlier profile to undo. A file is read elsewhere, and holds this profile alone.
  const bool is_for_shell = format.empty() || contains(shell_names(), format);
  Environment::Changes changes =
      is_for_shell ? launch.environment().changes() : launch.environment().own_changes();
  if (!is_for_shell) {
    changes.erase(k_state_variable);
  }
  if (format == "json") {
    print(as_json(facts, has_error(findings) ? Environment::Changes() : changes, findings));
    return status_of(findings);
  }
  print_message(render_findings(findings, Palette(Stream::err), Severity::warning, "cuenv: "));
  if (!has_error(findings)) {
    print(dialect(format).script(format == "lmod" ? additions(changes, facts.inherited) : changes));
  }
  return status_of(findings);
}

} // namespace cuenv
