// wrong-driver, driver-mismatch, driver-too-old and gpu-hidden, as far as files and variables show

#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

namespace cuenv {
namespace {

constexpr const char* k_wsl_directory = "/usr/lib/wsl";

std::string how_to_drop(const std::string& path)
{
  return sformat("take {} off LD_LIBRARY_PATH, library_path and /etc/ld.so.conf.d, and remove any "
                 "link or RPATH to it",
                 dir_name(path));
}

void check_library(const Facts& facts, const std::string& path, Findings& findings)
{
  const Version& kernel = facts.machine.kernel_module;
  const Version version = driver_library_version(path);
  if (is_stub_driver(path)) {
    findings.push_back(
        {Code::wrong_driver, Severity::error,
         sformat("libcuda.so.1 would load as {}, which is a link-time stub and not a driver", path),
         how_to_drop(path)});
  } else if (facts.machine.is_wsl && version && !is_within(path, k_wsl_directory)) {
    findings.push_back(
        {Code::wrong_driver, Severity::error,
         sformat("libcuda.so.1 would load as {}, a Linux driver, but WSL2 needs the one in {}/lib",
                 path, k_wsl_directory),
         sformat("remove the Linux driver's packages, or add library_path = [\"{}/lib\"] to the "
                 "profile",
                 k_wsl_directory)});
  } else if (kernel && version && kernel != version && !is_compat_driver(path)) {
    findings.push_back({Code::driver_mismatch, Severity::error,
                        sformat("{} is version {}, but the kernel module is {}", path,
                                version.text(), kernel.text()),
                        "the driver was changed under the running kernel: ask the administrator to "
                        "reboot; in a container, start it anew"});
  } else if (kernel && version && version < kernel) {
    findings.push_back(
        {Code::wrong_driver, Severity::error,
         sformat("{} is a compatibility library, version {}, older than the kernel module {}", path,
                 version.text(), kernel.text()),
         how_to_drop(path)});
  }
}

void check_floor(const Facts& facts, Findings& findings)
{
  const Version from_file = driver_library_version(facts.driver);
  const Version driver = from_file ? from_file : facts.machine.kernel_module;
  const Version cuda = facts.cuda_in_use();
  if (const Version floor = driver_floor(cuda); driver && driver < floor) {
    const Version ceiling = cuda_of_driver(driver);
    findings.push_back(
        {Code::driver_too_old, facts.cap_of(facts.role_of_cuda()),
         sformat("CUDA {} needs driver {} or later, but {} is {}", cuda.first(2).text(),
                 floor.text(), from_file ? facts.driver : "the kernel module", driver.text()),
         sformat("ask the administrator for a newer driver{}",
                 ceiling ? sformat(", or use a build for CUDA {} or older", ceiling.text()) : "")});
  }
}

} // namespace

void check_driver_files(const Facts& facts, Findings& findings)
{
  if (facts.profile.gpu == GpuMode::off) {
    return;
  }
  // A program that has nothing to do with CUDA is not judged by the driver.
  bool uses_cuda = facts.toolchain() || !facts.target.command;
  for (const Simulation& simulation : facts.simulations) {
    for (const Request* request : simulation.requests()) {
      uses_cuda = uses_cuda || is_cuda_library(request->name);
      if (request->object == k_no_index || stem_of(request->name) != "libcuda") {
        continue;
      }
      const std::string& path = simulation.process.objects()[request->object].real_path;
      if (request->name != "libcuda.so") {
        check_library(facts, path, findings);
      } else if (is_stub_driver(path) && path != facts.driver) {
        findings.push_back({Code::wrong_driver, Severity::warning,
                            sformat("libcuda.so would load as the link-time stub {}; Numba and "
                                    "cuDNN ask for that name",
                                    path),
                            how_to_drop(path)});
      }
    }
  }
  if (!uses_cuda) {
    return;
  }
  if (!facts.driver.empty()) {
    check_library(facts, facts.driver, findings);
  }
  check_floor(facts, findings);
  if (hides_every_device(facts.target.environment.get("CUDA_VISIBLE_DEVICES"))) {
    findings.push_back(hidden_devices(facts));
  }
}

} // namespace cuenv
