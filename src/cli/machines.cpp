#include "cli/machines.hpp"

#include "cli/node_reports.hpp"
#include "cli/report.hpp"
#include "profile/known_profiles.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// What `srun cuenv doctor --json` prints is the reports of several nodes.
std::vector<OtherMachine> from_file(Host& host, const std::string& path)
{
  const std::optional<std::string> text = host.read_file(path, k_largest_text + 1);
  if (!text) {
    throw bad_input(
        sformat("cannot read {}", path),
        sformat("run `cuenv doctor --json > {}` on that machine, and copy the file here",
                shell_word(base_name(path))));
  }
  std::vector<OtherMachine> machines =
      mapped(read_node_reports(*text, path),
             [&](const Value& report) { return OtherMachine::from_report(report, path); });
  if (machines.empty()) {
    throw bad_input(path + " is empty", "make it with `cuenv doctor --json` on that machine");
  }
  return machines;
}

std::vector<OtherMachine> named_by(Host& host, const std::string& argument,
                                   const std::vector<ProjectMachine>& known)
{
  std::vector<OtherMachine> machines;
  for (const ProjectMachine& machine : known) {
    if (argument == "all" || argument == machine.name) {
      machines.push_back(
          OtherMachine::described(machine.name, machine.gpu, machine.driver, machine.glibc));
    }
  }
  if (!machines.empty()) {
    return machines;
  }
  if (argument == "all") {
    throw bad_input("--for all stands for the project's [machines], and there are none",
                    "add [machines.NAME] with gpu and driver to cuenv.toml, or name a machine, as "
                    "in `--for A100@535`");
  }
  if (has(argument, "/") || argument.ends_with(".json") || host.is_file(argument)) {
    return from_file(host, argument);
  }
  try {
    return {OtherMachine::parse(argument)};
  } catch (const Error& error) {
    if (known.empty() || has(argument, "@")) {
      throw;
    }
    const Strings names = mapped(known, &ProjectMachine::name);
    throw bad_input(error.what(),
                    sformat("{}the project's {} {}; or {}", did_you_mean(argument, names),
                            names.size() == 1 ? "only machine is" : "machines are",
                            join(names, ", "), error.fix()));
  }
}

std::string gpus_of(const Machine& machine)
{
  Strings kinds;
  for (const Device& device : machine.devices) {
    append_unique(kinds, sformat("{} ({})", device.name, dotted(device.capability)));
  }
  return kinds.empty() ? "-" : join(kinds, ", ");
}

std::string codes_of(const Findings& findings)
{
  Strings codes;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::note) {
      append_unique(codes, std::string(name_of(finding.code)));
    }
  }
  return join(codes, ", ");
}

} // namespace

std::vector<OtherMachine> machines_from(Host& host, const Options& options)
{
  if (options.machines.empty()) {
    return {};
  }
  // With --root, the project that is named lies inside the image.
  const std::optional<Project> project = options.project.empty() || !options.root.empty()
                                             ? Project::find(host)
                                             : Project::at(host, host.real_path(options.project));
  const KnownProfiles known(host, project);
  std::vector<OtherMachine> machines;
  for (const std::string& argument : options.machines) {
    append(machines, named_by(host, argument, known.machines()));
  }
  return machines;
}

Findings findings_on_all(const std::vector<Verdict>& verdicts)
{
  Findings all;
  std::vector<Strings> machines; // for each of them
  for (const Verdict& verdict : verdicts) {
    for (const Finding& finding : verdict.findings) {
      const auto same = std::ranges::find_if(all, [&](const Finding& other) {
        return other.severity == finding.severity && other.text() == finding.text();
      });
      const auto index = static_cast<size_t>(same - all.begin());
      if (same == all.end()) {
        all.push_back(finding);
        machines.emplace_back();
      }
      machines[index].push_back(verdict.evidence.machine.name);
    }
  }
  for (size_t index = 0; index < all.size(); ++index) {
    if (machines[index].size() < verdicts.size()) {
      const std::string lead = summarize(machines[index], 3) + ": ";
      all[index].message.insert(0, lead);
      all[index].headline.insert(0, all[index].headline.empty() ? "" : lead);
    }
  }
  sort_findings(all);
  return all;
}

std::string render_machines(const std::vector<Verdict>& verdicts, const Style& style)
{
  std::vector<Strings> rows{{"machine", "GPU", "driver", "CUDA", "verdict"}};
  for (const Verdict& verdict : verdicts) {
    const Machine& machine = verdict.evidence.machine;
    const Toolchain* toolchain = verdict.evidence.toolchain();
    const std::string codes = codes_of(verdict.findings);
    const char* with_warnings = has(codes, ",") ? ", with warnings: " : ", with a warning: ";
    rows.push_back(
        {machine.name, gpus_of(machine),
         machine.driver_version() ? machine.driver_version().text() : "-",
         toolchain ? toolchain->cuda.version.text() : "-",
         (has_error(verdict.findings) ? style.of(Severity::error, "not ok") : style.good("ok"))
             + (codes.empty() ? ""
                              : (has_error(verdict.findings) ? ": " : with_warnings) + codes)});
  }
  return style.table(rows);
}

Value verdict_json(const Verdict& verdict)
{
  const Machine& machine = verdict.evidence.machine;
  const Value own = report_json(verdict.evidence, verdict.findings);
  return Value::table()
      .set("name", machine.name)
      .set("ok", own["ok"])
      .set("driver", Value::or_null(machine.driver_version().text()))
      .set("devices", Value::array_of(machine.devices, device_json))
      .set("cuda", own["cuda"])
      .set("cudnn", own["cudnn"])
      .set("findings", findings_json(verdict.findings));
}

} // namespace cuenv
