// driver-too-old, by what the driver itself says

#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"

namespace cuenv {

void check_driver_age(const Facts& facts, const ProbeReport& report, Findings& findings)
{
  const Version cuda = facts.cuda_in_use().first(2);
  if (!cuda || !report.ceiling || report.devices.empty() || report.ceiling >= cuda) {
    return;
  }
  const bool runs = runs_on_ceiling(cuda, report.ceiling);
  const Release* release = release_of(cuda);
  const Version wanted = runs && release ? Version::parse(release->own_driver) : driver_floor(cuda);
  findings.push_back(
      {Code::driver_too_old, runs ? Severity::warning : facts.cap_of(facts.role_of_cuda()),
       sformat("the driver {} runs CUDA up to {}, and this is CUDA {}{}", report.driver_path,
               report.ceiling.text(), cuda.text(),
               runs ? ": it works, except for PTX and calls that are newer than the driver" : ""),
       sformat("ask the administrator for {}, or use a build for CUDA {} or older{}",
               wanted ? sformat("driver {} or later", wanted.text()) : "a newer driver",
               report.ceiling.text(),
               runs ? "; ignore = [\"driver-too-old\"] accepts the limits" : "")});
}

} // namespace cuenv
