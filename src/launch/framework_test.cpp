#include "launch/framework_test.hpp"

#include "host/process.hpp"
#include "util/format.hpp"

#include <chrono>

namespace cuenv {

ProbeResult test_framework(const Launch& launch, const Framework& framework, Findings& findings)
{
  // A framework with no code for the GPU compiles all of its own at the first start.
  constexpr int k_patience_factor = 5;
  const Facts& facts = launch.facts();
  const std::string python = facts.target.python ? facts.target.python->executable : "";
  const auto started = std::chrono::steady_clock::now();
  const Exit exit = run_child(
      {.program = python,
       .arguments = {python, "-c",
                     "import sys; sys.path[:] = filter(None, sys.path)" + framework.smoke_test},
       .environment = launch.environment(),
       .patience_seconds = std::min(facts.profile.smoke_timeout, INT32_MAX / k_patience_factor)
                           * k_patience_factor});
  const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::steady_clock::now() - started);
  if (!exit.ok()) {
    findings.push_back({Code::smoke_failed,
                        facts.reaches(Role::of(framework)) ? Severity::error : Severity::warning,
                        sformat("{} did not compute on the GPU: {} {}\n{}", framework.describe(),
                                python, exit.describe(), exit.last_line()),
                        Fix::by_running({"cuenv", "doctor"}).noting("it names the cause")});
  }
  return {.stage = framework.name,
          .ok = exit.ok(),
          .detail = exit.ok() ? "" : exit.last_line(),
          .milliseconds = static_cast<int>(elapsed.count())};
}

} // namespace cuenv
