#include "cli/report.hpp"

#include "util/error.hpp"
#include "util/format.hpp"

#include <algorithm>
#include <set>

namespace cuenv {
namespace {

template <typename Mode>
std::optional<Mode> mode_named(const Strings& names, const std::string& name)
{
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt
                              : std::optional(static_cast<Mode>(found - names.begin()));
}

Value action_json(const Action& action)
{
  if (const auto* command = std::get_if<RunCommand>(&action)) {
    return Value::table().set("kind", "command").set("argv", command->argv);
  }
  if (const auto* setting = std::get_if<SetProfileKey>(&action)) {
    return Value::table()
        .set("kind", "profile")
        .set("key", setting->key)
        .set("value", setting->value);
  }
  return Value::table().set("kind", "manual").set("text", std::get<ByHand>(action).text);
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
          .gpu = mode_named<GpuMode>(gpu_mode_names(), options.gpu),
          .isolation = mode_named<Isolation>(isolation_names(), options.isolation),
          .is_ambient = options.ambient,
          .project =
              Project::at(host, options.project.empty() ? "" : host.real_path(options.project)),
          .finds_project = options.project.empty()};
}

Value report_json(const Facts& facts, const Findings& findings)
{
  const Toolchain* toolchain = facts.toolchain();
  return Value::table()
      .set("schema", k_schema)
      .set("ok", !has_error(findings))
      .set("profile", Value::or_null(facts.profile.name))
      .set("cuda", part_json(toolchain ? toolchain->cuda : nullptr))
      .set("cudnn", part_json(toolchain ? toolchain->cudnn : nullptr));
}

Value findings_json(const Findings& findings)
{
  Value list = Value::array();
  for (const Finding& finding : findings) {
    Value actions = Value::array();
    for (const Action& action : finding.fix.actions) {
      actions.add(action_json(action));
    }
    Value symptoms = Value::array();
    for (const Symptom& symptom : finding.symptoms) {
      symptoms.add(
          Value::table().set("code", name_of(symptom.code)).set("message", symptom.message));
    }
    list.add(Value::table()
                 .set("code", name_of(finding.code))
                 .set("severity", name_of(finding.severity))
                 .set("package", Value::or_null(finding.package))
                 .set("message", finding.text())
                 .set("fix", Value::or_null(finding.fix.text()))
                 .set("actions", actions)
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

Value frameworks_json(const Target& target)
{
  Value list = Value::array();
  for (const Framework& framework : target.frameworks) {
    list.add(Value::table()
                 .set("name", framework.name)
                 .set("version", Value::or_null(framework.version))
                 .set("path", framework.directory)
                 .set("gpu_build", framework.is_gpu_build)
                 .set("cuda", Value::or_null(framework.cuda.text()))
                 .set("cudnn", Value::or_null(framework.cudnn.text())));
  }
  return list;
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
  Value devices = Value::array();
  for (const Device& device : probe.devices) {
    devices.add(Value::table()
                    .set("index", device.index)
                    .set("name", device.name)
                    .set("compute_capability", dotted(device.capability))
                    .set("memory", device.memory));
  }
  report.set("driver", driver).set("devices", devices);
}

std::vector<Strings> toolchain_rows(const Facts& facts)
{
  std::vector<Strings> rows{
      {"profile", facts.is_ambient ? "none: the environment as it is" : facts.profile.name}};
  if (const Toolchain* toolchain = facts.toolchain()) {
    for (const Installation* part : toolchain->parts()) {
      rows.push_back({std::string(title_of(part->product)),
                      sformat("{} at {}", part->version.text(), part->root)});
    }
  }
  return rows;
}

std::string built_for(const Framework& framework)
{
  if (!framework.is_gpu_build) {
    return "the CPU";
  }
  return (framework.cuda ? "CUDA " + framework.cuda.text() : "an unknown CUDA")
         + (framework.cudnn ? ", cuDNN " + framework.cudnn.text() : "");
}

std::vector<Library> libraries_of(const Facts& facts)
{
  std::vector<Library> libraries;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Simulation& simulation : facts.simulations) {
    for (const Request* request : simulation.requests()) {
      const bool is_found = request->object != k_no_index;
      // The loader is listed where a library asks for it by name.
      const bool is_loader = request == &simulation.process.requests()[1];
      if (request->requester == k_no_index || (is_loader && is_found)) {
        continue;
      }
      Library library{base_name(request->name),
                      is_found ? simulation.process.objects()[request->object].real_path : "",
                      simulation.requester_of(*request), is_found ? request->via : Via::none};
      if (seen.emplace(library.name, library.path).second) {
        libraries.push_back(std::move(library));
      }
    }
  }
  return libraries;
}

Value libraries_json(const std::vector<Library>& libraries)
{
  Value list = Value::array();
  for (const Library& library : libraries) {
    list.add(Value::table()
                 .set("name", library.name)
                 .set("path", Value::or_null(library.path))
                 .set("needed_by", library.needed_by)
                 .set("via", Value::or_null(std::string(name_of(library.via)))));
  }
  return list;
}

} // namespace cuenv
