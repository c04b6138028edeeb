#include "cli/report.hpp"

#include "cli/machines.hpp"
#include "fix/plan.hpp"
#include "fix/suspects.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

std::optional<Project> project_of(Host& host, const Options& options)
{
  if (options.ambient) {
    return std::nullopt;
  }
  return options.project.empty() ? Project::find(host)
                                 : Project::at(host, host.real_path(options.project));
}

// The words that give --gpu, --isolation and --project again.
Strings launch_options_of(const Options& options)
{
  Strings given;
  for (const auto& [name, value] : {std::pair("--gpu", options.gpu),
                                    {"--isolation", options.isolation},
                                    {"--project", options.project}}) {
    if (!value.empty()) {
      append(given, {name, value});
    }
  }
  return given;
}

// Why the fix's steps by hand are such.
Strings needs_of(const Fix& fix)
{
  Strings needs;
  for (const Action& action : fix.actions) {
    if (const auto* step = std::get_if<ByHand>(&action)) {
      append_unique(needs, std::string(name_of(step->reason)));
    }
  }
  return needs;
}

Value part_json(const Installation* part)
{
  return part ? Value::table().set("version", part->version.text()).set("root", part->root)
              : Value();
}

} // namespace

LaunchRequest request_from(Host& host, const Options& options)
{
  if (options.ambient && !options.profile.empty()) {
    throw bad_input("--ambient takes no profile", "leave one of the two out");
  }
  return {.profile = options.profile,
          .command = options.command,
          .project = project_of(host, options),
          .gpu = enum_named<GpuMode>(gpu_mode_names(), options.gpu),
          .isolation = enum_named<Isolation>(isolation_names(), options.isolation),
          .is_ambient = options.ambient,
          .source = options.from,
          .machines =
              options.root.empty() ? machines_from(host, options) : std::vector<OtherMachine>(),
          .machine_arguments = options.machines,
          .launch_options = launch_options_of(options)};
}

LaunchRequest request_to_judge(Host& host, const Options& options)
{
  LaunchRequest request = request_from(host, options);
  request.libraries = Command::Libraries::allowed;
  request.takes_inner_profile = true;
  return request;
}

bool can_be_fixed(const Verdict& verdict)
{
  const auto has_suspects = [&](const Finding& finding) {
    return finding.severity == Severity::error && Suspects::of(verdict.evidence, finding);
  };
  return has_error(verdict.findings)
         && (has_error(plan_for(verdict.evidence, verdict.findings).addressed)
             || std::ranges::any_of(verdict.findings, has_suspects));
}

std::string fix_hint(const Options& options, const Target& target)
{
  Strings command{"cuenv", "fix"};
  if (!options.profile.empty()) {
    command.push_back(options.profile);
  }
  append(command, launch_options_of(options));
  for (const std::string& machine : options.machines) {
    append(command, {"--for", machine});
  }
  // Without the dashes, `fix` would refuse an option of the command's that is also one of its own.
  const auto is_long_option = [](const std::string& word) { return word.starts_with("--"); };
  const Strings job(options.command.begin(),
                    options.command.end() - static_cast<ptrdiff_t>(target.unread_words));
  if (!job.empty() && (options.has_dashes || std::ranges::any_of(job, is_long_option))) {
    command.emplace_back("--");
  }
  append(command, job);
  return sformat("to repair it, run: {}\n", shell_words(command));
}

Value outcome_json(const Findings& findings)
{
  return Value::table().set("schema", k_schema).set("ok", !has_error(findings));
}

Value report_json(const Evidence& evidence, const Findings& findings)
{
  const Toolchain* toolchain = evidence.toolchain();
  return outcome_json(findings)
      .set("profile", Value::or_null(evidence.profile.name))
      .set("cuda", part_json(toolchain ? &toolchain->cuda : nullptr))
      .set("cudnn", part_json(toolchain && toolchain->cudnn ? &*toolchain->cudnn : nullptr));
}

Value imported_json(const Evidence& evidence)
{
  const std::optional<bool> have_worked = evidence.have_imports_worked();
  return have_worked ? Value(*have_worked) : Value();
}

Value actions_json(std::span<const Action> actions)
{
  Value list = Value::array();
  for (const Action& action : actions) {
    for (const Strings& argv : commands_of(action)) {
      list.add(Value::table().set("kind", "command").set("argv", argv));
    }
    if (const auto* setting = std::get_if<SetProfileKey>(&action)) {
      list.add(Value::table()
                   .set("kind", "profile")
                   .set("key", setting->key)
                   .set("value", setting->value));
    } else if (const auto* step = std::get_if<ByHand>(&action)) {
      list.add(Value::table().set("kind", "manual").set("text", step->text));
    }
  }
  return list;
}

Value findings_json(const Findings& findings)
{
  Value list = Value::array();
  for (const Finding& finding : findings) {
    const Value symptoms = Value::array_of(finding.symptoms, [](const Fault& symptom) {
      return Value::table().set("code", name_of(symptom.code)).set("message", symptom.message);
    });
    list.add(Value::table()
                 .set("code", name_of(finding.code))
                 .set("severity", name_of(finding.severity))
                 .set("package", Value::or_null(finding.package))
                 .set("message", finding.text())
                 .set("fix", Value::or_null(finding.fix.text()))
                 .set("actions", actions_json(finding.fix.actions))
                 .set("needs", needs_of(finding.fix))
                 .set("symptoms", symptoms));
  }
  return list;
}

Value installation_json(const Installation& installation)
{
  return Value::table()
      .set("product", lowercase(title_of(installation.product)))
      .set("version", installation.version.text())
      .set("root", installation.root)
      .set("layout", name_of(installation.layout))
      .set("source", name_of(installation.source))
      .set("for_cuda", Value::or_null(installation.built_for.text()));
}

Value framework_json(const Framework& framework)
{
  return Value::table()
      .set("name", framework.name)
      .set("version", Value::or_null(framework.version))
      .set("path", framework.directory)
      .set("gpu_build", framework.is_gpu_build)
      .set("cuda", Value::or_null(framework.cuda.text()))
      .set("cudnn", Value::or_null(framework.cudnn.text()));
}

void add_probe_json(Value& report, const ProbeReport& probe)
{
  Value driver;
  if (!probe.driver_path.empty()) {
    driver = Value::table()
                 .set("path", probe.driver_path)
                 .set("version", Value::or_null(driver_library_version(probe.driver_path).text()))
                 .set("cuda", Value::or_null(probe.ceiling.text()));
  }
  report.set("driver", driver).set("devices", Value::array_of(probe.devices, device_json));
}

Value device_json(const Device& device)
{
  return Value::table()
      .set("index", device.index)
      .set("name", device.name)
      .set("compute_capability", dotted(device.capability))
      .set("memory", device.memory);
}

std::vector<Strings> toolchain_rows(const Evidence& evidence)
{
  std::vector<Strings> rows{
      {"profile", evidence.is_ambient ? "none: the environment as it is" : evidence.profile.name}};
  if (const Toolchain* toolchain = evidence.toolchain()) {
    for (const Installation* part : toolchain->parts()) {
      rows.push_back({std::string(title_of(part->product)),
                      sformat("{} at {}", part->version.text(), part->root)});
    }
    if (const std::optional<Nvcc>& nvcc = evidence.compiler.own) {
      rows.push_back({"nvcc", (nvcc->release ? nvcc->release.text() + " at " : "") + nvcc->path});
    }
    if (toolchain->host_compiler) {
      rows.push_back({"host compiler", toolchain->host_compiler->describe()});
    }
  }
  return rows;
}

Strings python_row(const Python& python)
{
  return {"python", (python.version.empty() ? "" : python.version + " at ") + python.executable};
}

} // namespace cuenv
