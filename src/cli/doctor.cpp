#include "cli/node_reports.hpp"
#include "cli/report.hpp"
#include "host/process.hpp"
#include "profile/catalog.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// The library that stands for a framework's CUDA or cuDNN in one environment.
struct Loaded {
  std::string path;
  Version version;
};

struct Examination {
  const Launch& launch;
  const Launch& bare; // the environment as it is
  const Findings& findings;
  const Findings& bare_findings;
  std::vector<const Installation*> installations;
  std::string nvcc;
};

Loaded loaded_by(const Launch& launch, const std::string& framework, Installation::Product product)
{
  Host& host = launch.host();
  const bool is_cuda = product == Installation::Product::cuda;
  for (const Simulation& simulation : launch.facts().simulations) {
    for (const Object* object : simulation.objects()) {

      const std::string& soname = object->file->soname;
      if (simulation.role_of(*object).framework != framework
          || !(is_cuda ? bool(cuda_of_soname(soname)) : is_cudnn(soname))) {
        continue;
      }
      for (const Installation* each : launch.discovery().at(
               root_of_library_directory(host, dir_name(object->real_path)), Source::profile)) {
        if (each->product == product
            && host.is_same_file(each->library(host, soname), object->path)) {
          return {object->real_path, each->version};
        }
      }
      return {object->real_path, is_cuda ? cuda_of_soname(soname) : version_suffix(soname)};
    }
  }
  return {};
}

Version nvcc_version(Host& host, const Examination& exam)
{
  Version version = tool_version(host, exam.nvcc);
  // A distribution's nvcc, like the view's, is a script that starts the real one.
  for (const std::string& word :
       words(version ? "" : host.read_file(exam.nvcc, 4096).value_or(""), " \n'\"")) {
    version = !version && word.ends_with("/nvcc") ? tool_version(host, word) : version;
  }
  return version;
}

Value loaded_json(const Launch& launch, const std::string& framework)
{
  Value both = Value::table();
  for (const auto& [key, product] :
       {std::pair{"cuda", Installation::Product::cuda}, {"cudnn", Installation::Product::cudnn}}) {
    const Loaded loaded = loaded_by(launch, framework, product);
    both.set(key,
             loaded.path.empty()
                 ? Value()
                 : Value::table().set("version", loaded.version.text()).set("path", loaded.path));
  }
  return both;
}

std::string node_name(Host& host)
{
  const std::string node = host.environment().text("SLURMD_NODENAME");
  return node.empty() ? Machine::read(host).name : node;
}

std::string as_json(Host& host, const Examination& exam)
{
  const Facts& facts = exam.launch.facts();
  Value report = report_json(facts, exam.findings);

  report.set("host", node_name(host))
      .set("kernel_module", Value::or_null(facts.machine.kernel_module.text()));
  add_probe_json(report, exam.launch.smoke_answer().report);
  Value installations = Value::array();
  for (const Installation* installation : exam.installations) {
    installations.add(installation_json(*installation));
  }
  Value frameworks = frameworks_json(facts.target);
  for (Value& framework : frameworks.items) {
    const std::string name = framework["name"].text;
    framework.set("loads", loaded_json(exam.launch, name))
        .set("loads_ambient", loaded_json(exam.bare, name));
  }
  return to_json(
      report.set("installations", installations)
          .set("nvcc", exam.nvcc.empty()
                           ? Value()
                           : Value::table()
                                 .set("version", Value::or_null(nvcc_version(host, exam).text()))
                                 .set("path", exam.nvcc))
          .set("python", facts.target.python ? facts.target.python->executable : Value())
          .set("frameworks", frameworks)
          .set("findings", findings_json(exam.findings))
          .set("ambient_findings", findings_json(exam.bare_findings)));
}

// A heading, what its numbers mean, and the rows.
std::string section(const Palette& palette, std::string_view title, std::string_view meaning,
                    const std::vector<Strings>& rows)
{
  return sformat("{}  {}\n{}\n", palette.bold(title), palette.dim(meaning),
                 rows.empty() ? "  none\n" : table(rows, "  "));
}

std::vector<Strings> driver_rows(const Examination& exam)
{
  const Facts& facts = exam.launch.facts();
  const ProbeReport& probe = exam.launch.smoke_answer().report;
  const Version version = driver_library_version(facts.driver);
  const Version ceiling = probe.ceiling ? probe.ceiling : cuda_of_driver(version);
  std::vector<Strings> rows;
  if (!facts.driver.empty()) {
    rows.push_back(
        {ceiling ? "CUDA " + ceiling.text() : "unknown",
         sformat("{}{}", version ? "driver " + version.text() + " at " : "", facts.driver)});
  }
  if (facts.machine.kernel_module) {
    rows.push_back({"kernel module", facts.machine.kernel_module.text()});
  }
  for (const Device& device : probe.devices) {
    rows.push_back({sformat("GPU {}", device.index),
                    sformat("{}, compute capability {}, {}", device.name, dotted(device.capability),
                            human_size(device.memory))});
  }
  return rows;
}

std::vector<Strings> installation_rows(Host& host, const Examination& exam)
{
  const Toolchain* toolchain = exam.launch.facts().toolchain();
  std::vector<Strings> rows;
  for (const Installation* each : exam.installations) {
    const auto is_it = [&](const Installation* part) {
      return host.is_same_file(part->libraries.begin()->second, each->libraries.begin()->second);
    };
    const std::vector<const Installation*> parts =
        toolchain ? toolchain->parts() : std::vector<const Installation*>();
    rows.push_back({sformat("{} {}", title_of(each->product), each->version.text()), each->root,
                    std::any_of(parts.begin(), parts.end(), is_it)
                        ? "<- profile " + exam.launch.facts().profile.name
                        : ""});
  }
  return rows;
}

std::string what_loads(const Launch& launch, const Framework& framework)
{
  Host& host = launch.host();
  const Loaded cuda = loaded_by(launch, framework.name, Installation::Product::cuda);
  const Loaded cudnn = loaded_by(launch, framework.name, Installation::Product::cudnn);
  if (cuda.path.empty()) {
    return "no CUDA";
  }
  return sformat("CUDA {}{} from {}", cuda.version.text(),
                 cudnn.path.empty() ? "" : ", cuDNN " + cudnn.version.text(),
                 root_of_library_directory(host, dir_name(cuda.path)));
}

std::vector<Strings> framework_rows(const Examination& exam)
{
  std::vector<Strings> rows;
  for (const Framework& framework : exam.launch.facts().target.frameworks) {
    rows.push_back({framework.describe(), "built for " + built_for(framework)});
    if (framework.is_gpu_build) {
      rows.push_back({"  with cuenv run", "loads " + what_loads(exam.launch, framework)});
      rows.push_back({"  without", "loads " + what_loads(exam.bare, framework)});
    }
  }
  return rows;
}

std::string as_text(Host& host, const Examination& exam)
{
  const Palette palette(Stream::out);
  const std::optional<Python>& python = exam.launch.facts().target.python;
  std::vector<Strings> compiler;
  if (!exam.nvcc.empty()) {
    const Version version = nvcc_version(host, exam);
    compiler.push_back({version ? "CUDA " + version.text() : "unknown", exam.nvcc});
  }
  std::string text =
      section(palette, "Driver",
              "what nvidia-smi shows: the newest CUDA that it can run, not one that is installed",
              driver_rows(exam))
      + section(palette, "Installations", "libraries on this disk; any number can lie side by side",
                installation_rows(host, exam))
      + section(
          palette, "nvcc on PATH",
          "what `nvcc --version` shows: it compiles your own code, and no framework runs on it",
          compiler)
      + section(palette, python ? "Frameworks in " + python->executable : "Frameworks",
                "what torch.version.cuda and the like show: fixed when it was built",
                framework_rows(exam));
  if (!exam.bare_findings.empty()) {
    text += palette.bold("Without cuenv run") + "\n" + render_findings(exam.bare_findings, palette)
            + "\n";
  }
  return text + palette.bold("With cuenv run") + "\n" + render_findings(exam.findings, palette)
         + render_verdict(exam.findings, palette);
}

int examine(Host& host, const Options& options)
{
  LaunchRequest request = request_from(host, options);
  request.may_lack_python = true;
  // A project with several profiles and no default is no reason not to look at the machine.
  if (request.profile.empty() && Catalog(host, Project::find(host)).default_name().empty()) {
    request.profile = "auto";
  }
  Launch launch(host, request);
  launch.prepare();
  Findings findings = launch.verify();
  const Facts& facts = launch.facts();
  if (facts.profile.gpu != GpuMode::off) {
    for (Finding& finding : launch.smoke({.all_devices = true})) {
      findings.push_back(std::move(finding));
    }
    findings = merge_by_cause(findings);
  }

  Launch bare(
      host, {.command = facts.target.python ? Strings{facts.target.python->executable} : Strings(),
             .is_ambient = true});
  Findings bare_findings = bare.verify();
  std::erase_if(bare_findings, [&](const Finding& finding) {
    return finding.severity == Severity::note || has_code(findings, finding.code);
  });

  Strings roots{facts.profile.cuda_root, facts.profile.cudnn_root};
  std::erase(roots, "");
  const Examination exam{launch,
                         bare,
                         findings,
                         bare_findings,
                         launch.discovery().all(roots),
                         find_program(host, "nvcc", host.environment())};
  print(options.json ? mark_with_rank(host, as_json(host, exam)) : as_text(host, exam));
  return status_of(findings);
}

} // namespace

int command_doctor(Host& host, const Options& options)
{
  if (!options.files.empty()) {
    return command_compare(host, options);
  }
  try {
    return examine(host, options);
  } catch (const Error& error) {
    // A node that said nothing would pass for one that agrees with the rest.
    if (options.json) {
      const Findings findings{
          {Code::unverified, Severity::error, error.what(), Fix::by_hand(error.fix())}};
      print(mark_with_rank(host, to_json(report_json({}, findings)
                                             .set("host", node_name(host))
                                             .set("findings", findings_json(findings)))));
    }
    throw;
  }
}

} // namespace cuenv
