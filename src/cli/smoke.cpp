#include "cli/report.hpp"
#include "launch/framework_test.hpp"
#include "protocol/probe.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"

namespace cuenv {
namespace {

// Of the checks that need no GPU, those that bear on what the probe can show.
bool bears_on_probe(const Finding& finding)
{
  return finding.code == Code::toolchain_not_found || finding.code == Code::wrong_driver
         || finding.code == Code::driver_mismatch || finding.code == Code::driver_too_old
         || finding.code == Code::lock_drift;
}

std::string as_json(const Facts& facts, const ProbeReport& probe, const Findings& findings)
{
  Host& host = *facts.host;
  Value tests = Value::array();
  for (const ProbeResult& result : probe.results) {
    tests.add(Value::table()
                  .set("name", result.stage)
                  .set("device", result.device < 0 ? Value() : result.device)
                  .set("ok", result.ok)
                  .set("milliseconds", result.ok ? result.milliseconds : Value())
                  .set("detail", Value::or_null(result.detail)));
  }
  Strings mapped;
  for (const std::string& path : probe.mapped) {
    mapped.push_back(host.real_path(path));
  }
  Value report = report_json(facts, findings);
  add_probe_json(report, probe);
  return to_json(
      report.set("tests", tests).set("mapped", mapped).set("findings", findings_json(findings)));
}

std::string results_on(int device, const ProbeReport& probe, const Palette& palette)
{
  std::vector<Strings> rows;
  for (const ProbeResult& result : probe.results) {
    if (result.device == device && result.stage != probe::k_stage_load
        && result.stage != probe::k_stage_init) {
      rows.push_back(result.ok ? Strings{result.stage, palette.good("ok"),
                                         sformat("{} ms", result.milliseconds), result.detail}
                               : Strings{result.stage,
                                         is_busy(result) ? palette.of(Severity::warning, "busy")
                                                         : palette.of(Severity::error, "failed")});
    }
  }
  return table(rows, "  ");
}

std::string as_text(const Facts& facts, const ProbeReport& probe, const Findings& findings)
{
  const Palette palette(Stream::out);
  std::vector<Strings> rows = toolchain_rows(facts);
  if (probe.ceiling) {
    rows.push_back({"driver", sformat("{}, which runs CUDA up to {}", probe.driver_path,
                                      probe.ceiling.text())});
  }
  std::string text = table(rows) + "\n";
  for (const Device& device : probe.devices) {
    const std::string results = results_on(device.index, probe, palette);
    text += sformat("{}, {}\n{}", device.describe(), human_size(device.memory),
                    results.empty() ? "  not tested; --all tests it\n" : results);
  }
  if (const std::string results = results_on(-1, probe, palette); !results.empty()) {
    text += "frameworks\n" + results;
  }
  return text + (probe.devices.empty() ? "" : "\n") + render_findings(findings, palette)
         + render_verdict(findings, palette);
}

} // namespace

int command_smoke(Host& host, const Options& options)
{
  LaunchRequest request = request_from(host, options);
  request.gpu = GpuMode::required; // a test that did not run has not passed
  Launch launch(host, request);
  launch.prepare();
  Findings findings = launch.verify();
  std::erase_if(findings, [](const Finding& finding) { return !bears_on_probe(finding); });
  const Facts& facts = launch.facts();

  ProbeReport probe;
  {
    const Progress progress;
    const auto on_stage = [&](const std::string& stage, const std::string& device) {
      progress.show(device.starts_with('-') ? "starting the driver"
                                            : sformat("GPU {}: {}", device, stage));
    };
    for (Finding& finding : launch.smoke(
             {.all_devices = options.all, .stress = options.stress, .on_stage = on_stage})) {
      findings.push_back(std::move(finding));
    }
    probe = launch.smoke_answer().report;
    for (Finding& finding : findings) {
      if (finding.code == Code::gpu_busy && !probe.passed()) {
        finding.severity = Severity::error; // nothing was computed
      }
    }
    for (const Framework& framework : facts.target.frameworks) {
      if (options.framework && !probe.devices.empty()) {
        progress.show(framework.describe());
        probe.results.push_back(test_framework(launch, framework, findings));
      }
    }
  }
  if (options.framework && facts.target.frameworks.empty()) {
    findings.push_back(
        {Code::missing_framework, Severity::error,
         sformat("there is no framework to test in {}",
                 facts.target.python ? facts.target.python->executable : "any Python on PATH"),
         Fix::by_hand("activate the project's environment, or set python in the profile")});
  }
  settle(findings, facts);
  print(options.json ? as_json(facts, probe, findings) : as_text(facts, probe, findings));
  return status_of(findings);
}

} // namespace cuenv
