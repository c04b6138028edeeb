#include "commands/doctor.hpp"
#include "catalog/releases.hpp"
#include "cli/bug_report.hpp"
#include "cli/node_reports.hpp"
#include "cli/report.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Value loaded_json(const Loaded& loaded)
{
  return loaded.path.empty()
             ? Value()
             : Value::table().set("version", loaded.version.text()).set("path", loaded.path);
}

Value loaded_json(const LoadedPair& loaded)
{
  return Value::table()
      .set("cuda", loaded_json(loaded.cuda))
      .set("cudnn", loaded_json(loaded.cudnn));
}

Value package_json(const ListedPackage& listed)
{
  return Value::table()
      .set("name", listed.package.name)
      .set("version", listed.package.version)
      .set("built_on", Value::or_null(listed.framework))
      .set("cuda", Value::or_null(listed.cuda.text()))
      .set("verdict", listed.verdict());
}

std::string as_json(const Examination& exam, const std::string& node)
{
  const Evidence& evidence = exam.verdict.evidence;
  Value report = report_json(evidence, exam.verdict.findings);

  report.set("host", node)
      .set("kernel_module", Value::or_null(evidence.machine.kernel_module.text()));
  add_probe_json(report, exam.verdict.smoke.report);
  report.set("machine",
             machine_json(evidence.machine, evidence.visible_devices, evidence.probe_results));
  const Value installations = Value::array_of(exam.installations, [](const auto& listed) {
    return installation_json(listed.installation).set("chosen", listed.is_chosen);
  });
  Value frameworks = Value::array_of(evidence.frameworks, framework_json);
  for (size_t index = 0; index < exam.frameworks.size(); ++index) {
    frameworks.items[index]
        .set("loads", loaded_json(exam.frameworks[index].with_cuenv))
        .set("loads_ambient", loaded_json(exam.frameworks[index].ambient));
  }
  return to_json(
      report.set("installations", installations)
          .set("nvcc", exam.nvcc.empty()
                           ? Value()
                           : Value::table()
                                 .set("version", Value::or_null(exam.nvcc_version.text()))
                                 .set("path", exam.nvcc))
          .set("python", evidence.python ? evidence.python->executable : Value())
          .set("frameworks", frameworks)
          .set("packages", Value::array_of(exam.packages, package_json))
          .set("findings", findings_json(exam.verdict.findings))
          .set("ambient_findings", findings_json(exam.ambient_findings)));
}

std::vector<Strings> driver_rows(const Examination& exam)
{
  const Evidence& evidence = exam.verdict.evidence;
  const ProbeReport& probe = exam.verdict.smoke.report;
  const Version& version = evidence.machine.driver.version;
  const Version ceiling = probe.ceiling ? probe.ceiling : cuda_of_driver(version);
  std::vector<Strings> rows;
  if (!evidence.machine.driver.path.empty()) {
    rows.push_back({ceiling ? "CUDA " + ceiling.text() : "unknown",
                    sformat("{}{}", version ? "driver " + version.text() + " at " : "",
                            evidence.machine.driver.path)});
  }
  if (evidence.machine.kernel_module) {
    rows.push_back({"kernel module", evidence.machine.kernel_module.text()});
  }
  for (const Device& device : probe.devices) {
    rows.push_back({sformat("GPU {}", device.index),
                    sformat("{}, compute capability {}, {}", device.name, dotted(device.capability),
                            human_size(device.memory))});
  }
  return rows;
}

std::vector<Strings> installation_rows(const Examination& exam)
{
  std::vector<Strings> rows;
  for (const auto& [installation, is_chosen] : exam.installations) {
    rows.push_back({sformat("{} {}", title_of(installation.product), installation.version.text()),
                    installation.root,
                    is_chosen ? "<- profile " + exam.verdict.evidence.profile.name : ""});
  }
  return rows;
}

std::string what_loads(const LoadedPair& loaded)
{
  const auto& [cuda, cudnn] = loaded;
  if (cuda.path.empty()) {
    return "no CUDA";
  }
  return sformat("CUDA {}{} from {}", cuda.version.text(),
                 cudnn.path.empty() ? "" : ", cuDNN " + cudnn.version.text(), cuda.root);
}

std::vector<Strings> framework_rows(const Examination& exam)
{
  std::vector<Strings> rows;
  for (size_t index = 0; index < exam.frameworks.size(); ++index) {
    const Framework& framework = exam.verdict.evidence.frameworks[index];
    rows.push_back({framework.describe(), "built for " + framework.built_for()});
    if (framework.is_gpu_build) {
      rows.push_back(
          {"  with cuenv run", "loads " + what_loads(exam.frameworks[index].with_cuenv)});
      rows.push_back({"  without", "loads " + what_loads(exam.frameworks[index].ambient)});
    }
  }
  return rows;
}

std::vector<Strings> package_rows(const Examination& exam)
{
  std::vector<Strings> rows;
  for (const ListedPackage& listed : exam.packages) {
    rows.push_back({sformat("{} {}", listed.package.name, listed.package.version),
                    sformat("{}{}", listed.cuda ? "CUDA " + listed.cuda.text() : "no CUDA named",
                            listed.framework.empty() ? "" : ", on " + listed.framework),
                    sformat("{}{}", listed.verdict(),
                            listed.code ? sformat(": {}", name_of(*listed.code)) : "")});
  }
  return rows;
}

struct Section {
  std::string body(const Style& style) const
  {
    return rows.empty() ? "  none\n" : style.table(style.with_short_paths(rows), "  ");
  }

  std::string title;
  std::string meaning; // of its numbers
  std::vector<Strings> rows;
};

std::vector<Section> sections_of(const Examination& exam, const std::string& frameworks_title)
{
  std::vector<Strings> compiler;
  if (!exam.nvcc.empty()) {
    const Version& version = exam.nvcc_version;
    compiler.push_back({version ? "CUDA " + version.text() : "unknown", exam.nvcc});
  }
  return {{"Driver",
           "what nvidia-smi shows: the newest CUDA that it can run, not one that is installed",
           driver_rows(exam)},
          {"Installations", "libraries on this disk; any number can lie side by side",
           installation_rows(exam)},
          {"nvcc on PATH",
           "what `nvcc --version` shows: it compiles your own code, and no framework runs on it",
           compiler},
          {frameworks_title, "what torch.version.cuda and the like show: fixed when it was built",
           framework_rows(exam)},
          {"GPU packages", "what each was built for, and how it fares with cuenv run",
           package_rows(exam)}};
}

ReportSections findings_of(const Examination& exam, const Style& style)
{
  ReportSections sections;
  if (!exam.ambient_findings.empty()) {
    sections.emplace_back("Without cuenv run", render_findings(exam.ambient_findings, style));
  }
  const Findings& findings = exam.verdict.findings;
  sections.emplace_back("With cuenv run",
                        render_findings(findings, style) + render_verdict(findings, style));
  return sections;
}

std::string as_text(const Examination& exam)
{
  const Style style(Stream::out);
  const std::optional<Python>& python = exam.verdict.evidence.python;
  Strings blocks;
  for (const Section& section :
       sections_of(exam, python ? "Frameworks in " + python->executable : "Frameworks")) {
    const std::string heading =
        style.bold(style.with_short_paths(section.title)) + "  " + style.dim(section.meaning);
    blocks.push_back(wrap(heading, style.width(), 4) + section.body(style));
  }
  for (const auto& [title, text] : findings_of(exam, style)) {
    blocks.push_back(style.bold(title) + "\n" + text);
  }
  return join(blocks, "\n");
}

std::string as_markdown(Host& host, const Examination& exam)
{
  const Evidence& evidence = exam.verdict.evidence;
  std::vector<Strings> rows = toolchain_rows(evidence);
  if (evidence.python) {
    rows.push_back(python_row(*evidence.python));
  }
  ReportSections sections{{"Project", Style::plain().table(rows, "  ")}};
  for (const Section& section : sections_of(exam, "Frameworks")) {
    sections.emplace_back(section.title, section.body(Style::plain()));
  }
  append(sections, findings_of(exam, Style::plain()));
  return render_bug_report(host, sections);
}

} // namespace

int command_doctor(Host& host, const Options& options)
{
  if (options.markdown && (options.json || !options.files.empty())) {
    throw bad_input("--markdown goes with neither --json nor --compare", "leave one of them out");
  }
  if (!options.files.empty()) {
    return command_compare(host, options);
  }
  try {
    Progress progress("looking at the driver, the toolkits and the packages");
    const Examination exam = examine(host, request_from(host, options));
    progress.hide();
    print(options.json       ? mark_with_rank(host, as_json(exam, node_name(host)))
          : options.markdown ? as_markdown(host, exam)
                             : as_text(exam));
    return status_of(exam.verdict.findings);
  } catch (const Error& error) {
    // A node that said nothing would pass for one that agrees with the rest.
    if (options.json) {
      const Findings findings{{{Code::unverified, Severity::error, error.what()},
                               Fix::by_hand(Manual::diagnosis, error.fix())}};
      print(mark_with_rank(host, to_json(report_json({}, findings)
                                             .set("host", node_name(host))
                                             .set("findings", findings_json(findings)))));
    } else if (options.markdown) {
      print(render_bug_report(host,
                              {{"Error", sformat("{}\n  fix: {}\n", error.what(), error.fix())}}));
    }
    throw;
  }
}

} // namespace cuenv
