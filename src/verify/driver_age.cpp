// driver-too-old, for the CUDA in use and for the copies of CUDA that wheels carry

#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/rules.hpp"

namespace cuenv {
namespace {

// A CUDA that the driver will have to run.
struct Runtime {
  Version cuda;
  Role role;
  std::string private_copy; // its file, unless it is the CUDA in use
};

std::vector<Runtime> runtimes_of(const Facts& facts)
{
  const Version in_use = facts.cuda_in_use().first(2);
  std::vector<Runtime> runtimes;
  if (in_use) {
    runtimes.push_back({in_use, facts.role_of_cuda()});
  }
  for (const Simulation& simulation : facts.simulations) {
    for (const Object* object : simulation.objects()) {
      if (is_private_copy(object->path) && library_stem(object->path) == "libcudart") {
        if (const Version own = series_of(version_suffix(object->path)); own[0] > in_use[0]) {
          runtimes.push_back({own, simulation.role_of(*object), object->real_path});
        }
      }
    }
  }
  return runtimes;
}

std::string title_of(const Runtime& runtime)
{
  return sformat("CUDA {}{}", runtime.cuda.text(),
                 runtime.private_copy.empty() ? "" : ", in " + runtime.private_copy + ",");
}

Fix by_upgrading_to(const Version& driver, const Version& ceiling)
{
  return Fix::by_hand(driver
                          ? sformat("ask the administrator for driver {} or later", driver.text())
                          : "ask the administrator for a newer driver")
      .noting(ceiling ? sformat("or use a build for CUDA {} or older", ceiling.text()) : "");
}

// By the version in the name of libcuda, or the kernel module's.
void check_floor(const Facts& facts, const Runtime& runtime, Findings& findings)
{
  const Version from_file = driver_library_version(facts.driver);
  const Version driver = from_file ? from_file : facts.machine.kernel_module;
  if (const Version floor = driver_floor(runtime.cuda); driver && driver < floor) {
    findings.push_back(in_package(
        facts, runtime.role,
        {Code::driver_too_old,
         severity_of(runtime.role),
         sformat("{} needs driver {} or later, but {} is {}", title_of(runtime), floor.text(),
                 from_file ? facts.driver : "the kernel module", driver.text()),
         by_upgrading_to(floor, cuda_of_driver(driver)),
         {Cause::Kind::driver_age}}));
  }
}

// By what the driver itself says.
void check_ceiling(const Facts& facts, const ProbeReport& report, const Runtime& runtime,
                   Findings& findings)
{
  const Version& ceiling = report.ceiling;
  if (!ceiling || report.devices.empty() || ceiling >= runtime.cuda) {
    return;
  }
  Finding finding{Code::driver_too_old,
                  severity_of(runtime.role),
                  sformat("{} is newer than the driver {}, which runs CUDA up to {}",
                          title_of(runtime), report.driver_path, ceiling.text()),
                  by_upgrading_to(driver_floor(runtime.cuda), ceiling),
                  {Cause::Kind::driver_age}};
  if (runs_on_ceiling(runtime.cuda, ceiling)) {
    const Release* release = release_of(runtime.cuda);
    finding.severity = Severity::warning;
    finding.message += ": it works, except for PTX and calls that are newer than the driver";
    finding.fix =
        by_upgrading_to(release ? Version::parse(release->own_driver) : Version(), ceiling);
    finding.fix.remark += "; ignore = [\"driver-too-old\"] accepts the limits";
  }
  findings.push_back(in_package(facts, runtime.role, std::move(finding)));
}

} // namespace

void check_driver_floor(const Facts& facts, Findings& findings)
{
  if (facts.profile.gpu == GpuMode::off) {
    return;
  }
  for (const Runtime& runtime : runtimes_of(facts)) {
    check_floor(facts, runtime, findings);
  }
}

void check_driver_age(const Facts& facts, const ProbeReport& report, Findings& findings)
{
  for (const Runtime& runtime : runtimes_of(facts)) {
    check_ceiling(facts, report, runtime, findings);
  }
}

} // namespace cuenv
