#include "commands/smoke.hpp"

#include "host/process.hpp"
#include "judge/roles.hpp"
#include "util/format.hpp"

#include <chrono>

namespace cuenv {
namespace {

// Runs a framework's own matrix product and convolution, with its CPU fallback forbidden. This is
// the one check that starts Python.
void test_framework(const Framework& framework, Verdict& verdict)
{
  // A framework with no code for the GPU compiles all of its own at the first start.
  constexpr int k_patience_factor = 5;
  const Evidence& evidence = verdict.evidence;
  const std::string python = evidence.python->executable;
  const auto started = std::chrono::steady_clock::now();
  const Exit exit = run_child(
      {.program = python,
       .arguments = {python, "-c",
                     "import sys; sys.path[:] = filter(None, sys.path)\n" + framework.smoke_test},
       .environment = verdict.plan.environment,
       .patience_seconds = std::min(evidence.profile.smoke_timeout, INT32_MAX / k_patience_factor)
                           * k_patience_factor});
  const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::steady_clock::now() - started);
  if (!exit.ok()) {
    verdict.findings.push_back(
        {{Code::smoke_failed,
          reaches(evidence, Role::of(framework)) ? Severity::error : Severity::warning,
          sformat("{} did not compute on the GPU: {} {}\n{}", framework.describe(), python,
                  exit.describe(), exit.last_line())},
         Fix::by_hand(Manual::diagnosis, "run `cuenv doctor`, which names the cause")});
  }
  verdict.smoke.report.results.push_back({.stage = framework.name,
                                          .ok = exit.ok(),
                                          .detail = exit.ok() ? "" : exit.last_line(),
                                          .milliseconds = static_cast<int>(elapsed.count())});
}

} // namespace

Verdict smoke_test(Host& host, LaunchRequest request, const SmokeTestOptions& options)
{
  request.gpu = GpuMode::required;
  Verdict verdict{with_smoke(host, diagnose(host, request), options.probe)};
  const Evidence& evidence = verdict.evidence;
  for (Fault& fault : verdict.faults) {
    const ProbeReport& report = verdict.smoke.report;
    const bool has_computed_nothing =
        (fault.code == Code::gpu_busy && !report.passed())
        || (fault.cause.kind == Cause::Kind::jit && !report.has_computed());
    if (has_computed_nothing && !contains(evidence.profile.ignore, name_of(fault.code))) {
      fault.severity = Severity::error;
    }
  }
  verdict.findings = findings_in(host, verdict, Scope::probe);
  if (options.tests_frameworks && evidence.frameworks.empty()) {
    verdict.findings.push_back(
        {{Code::missing_framework, Severity::error,
          sformat("there is no framework to test in {}",
                  evidence.python ? evidence.python->executable : "any Python on PATH")},
         Fix::by_hand(Manual::shell,
                      "activate the project's environment, or set python in the profile")});
  } else if (options.tests_frameworks && !evidence.machine.devices.empty()) {
    for (const Framework& framework : evidence.frameworks) {
      // A CPU build beside one for the GPU is a helper, unless the profile is for it.
      if (!framework.is_gpu_build && !contains(evidence.profile.frameworks, framework.name)
          && std::ranges::any_of(evidence.frameworks, &Framework::is_gpu_build)) {
        continue;
      }
      if (framework.smoke_test.empty()) {
        verdict.findings.push_back(
            {{Code::unverified, Severity::note,
              sformat("the catalog has no smoke_test for {}", framework.title)}});
        continue;
      }
      options.on_framework(framework);
      test_framework(framework, verdict);
    }
  }
  for (Finding& finding : verdict.findings) {
    adjust_severity(evidence, finding);
  }
  sort_findings(verdict.findings);
  return verdict;
}

} // namespace cuenv
