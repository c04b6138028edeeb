#include "commands/smoke.hpp"
#include "cli/report.hpp"
#include "protocol/probe.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

std::string as_json(Host& host, const Evidence& evidence, const ProbeReport& probe,
                    const Findings& findings)
{
  const Value tests = Value::array_of(probe.results, [](const ProbeResult& result) {
    return Value::table()
        .set("name", result.stage)
        .set("device", result.device < 0 ? Value() : result.device)
        .set("ok", result.ok)
        .set("milliseconds", result.ok ? result.milliseconds : Value())
        .set("detail", Value::or_null(result.detail));
  });
  const Strings files =
      mapped(probe.mapped, [&](const std::string& path) { return host.real_path(path); });
  Value report = report_json(evidence, findings);
  add_probe_json(report, probe);
  return to_json(
      report.set("tests", tests).set("mapped", files).set("findings", findings_json(findings)));
}

std::string results_on(int device, const ProbeReport& probe, const Style& style)
{
  std::vector<Strings> rows;
  for (const ProbeResult& result : probe.results) {
    if (result.device == device && result.stage != probe::k_stage_load
        && result.stage != probe::k_stage_init) {
      rows.push_back(result.ok ? Strings{result.stage, style.good("ok"),
                                         sformat("{} ms", result.milliseconds), result.detail}
                               : Strings{result.stage, is_busy(result)
                                                           ? style.of(Severity::warning, "busy")
                                                           : style.of(Severity::error, "failed")});
    }
  }
  return style.table(rows, "  ");
}

std::string as_text(const Evidence& evidence, const ProbeReport& probe, const Findings& findings)
{
  const Style style(Stream::out);
  std::vector<Strings> rows = toolchain_rows(evidence);
  if (probe.ceiling) {
    rows.push_back({"driver", sformat("{}, which runs CUDA up to {}", probe.driver_path,
                                      probe.ceiling.text())});
  }
  std::string text = style.table(rows) + "\n";
  for (const Device& device : probe.devices) {
    const std::string results = results_on(device.index, probe, style);
    text += sformat("{}, {}\n{}", device.describe(), human_size(device.memory),
                    results.empty() ? "  not tested; --all tests it\n" : results);
  }
  if (const std::string results = results_on(-1, probe, style); !results.empty()) {
    text += "frameworks\n" + results;
  }
  return text + (probe.devices.empty() ? "" : "\n") + render_findings(findings, style)
         + render_verdict(findings, style);
}

Verdict test_with_progress(Host& host, const Options& options)
{
  Progress progress(k_checking);
  const auto on_stage = std::bind_front(&Progress::show_stage, &progress);
  return smoke_test(
      host, request_from(host, options),
      {.probe = {.all_devices = options.all, .stress = options.stress, .on_stage = on_stage},
       .tests_frameworks = options.framework,
       .on_framework = [&](const Framework& framework) {
         progress.show("testing " + framework.describe());
       }});
}

} // namespace

int command_smoke(Host& host, const Options& options)
{
  const Verdict verdict = test_with_progress(host, options);
  const Evidence& evidence = verdict.evidence;
  const ProbeReport& probe = verdict.smoke.report;
  print(options.json ? as_json(host, evidence, probe, verdict.findings)
                     : as_text(evidence, probe, verdict.findings));
  return status_of(verdict.findings);
}

} // namespace cuenv
