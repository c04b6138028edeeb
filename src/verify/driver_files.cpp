// wrong-driver, driver-mismatch and gpu-hidden, as far as files and variables show

#include "toolchain/libraries.hpp"

#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

namespace cuenv {
namespace {

constexpr const char* k_wsl_directory = "/usr/lib/wsl";

Fix by_dropping(const std::string& path)
{
  return Fix::by_hand(
      sformat("take {} off LD_LIBRARY_PATH, library_path and /etc/ld.so.conf.d, and remove any "
              "link or RPATH to it",
              dir_name(path)));
}

void check_library(const Facts& facts, const std::string& path, Findings& findings)
{
  Host& host = *facts.host;
  const auto report = [&](Code code, const std::string& message, const Fix& fix) {
    findings.push_back({code, Severity::error, message, fix, {Cause::Kind::driver_library}});
  };
  const Version& kernel = facts.machine.kernel_module;
  const Version version = driver_library_version(path);
  if (is_stub_driver(host, path)) {
    report(
        Code::wrong_driver,
        sformat("libcuda.so.1 would load as {}, which is a link-time stub and not a driver", path),
        by_dropping(path));
  } else if (facts.machine.is_wsl && version && !is_within(path, k_wsl_directory)) {
    report(
        Code::wrong_driver,
        sformat("libcuda.so.1 would load as {}, a Linux driver, but WSL2 needs the one in {}/lib",
                path, k_wsl_directory),
        by_adding_to_library_path(facts, path_join(k_wsl_directory, "lib"))
            .noting("or remove the Linux driver's packages"));
  } else if (kernel && version && kernel != version && !is_compat_driver(path)) {
    report(Code::driver_mismatch,
           sformat("{} is version {}, but the kernel module is {}", path, version.text(),
                   kernel.text()),
           Fix::by_hand("the driver was changed under the running kernel: ask the administrator to "
                        "reboot")
               .noting("in a container, start it anew"));
  } else if (kernel && version && version < kernel) {
    report(Code::wrong_driver,
           sformat("{} is a compatibility library, version {}, older than the kernel module {}",
                   path, version.text(), kernel.text()),
           by_dropping(path));
  }
}

} // namespace

Finding hidden_devices(const Facts& facts)
{
  return {Code::gpu_hidden,
          facts.profile.gpu == GpuMode::required ? Severity::error : Severity::note,
          sformat("CUDA_VISIBLE_DEVICES={} hides every GPU",
                  shell_word(facts.target.environment.text("CUDA_VISIBLE_DEVICES"))),
          Fix::by_hand("unset CUDA_VISIBLE_DEVICES, or set it to an index from `nvidia-smi -L`")
              .noting("under Slurm, "
                      "ask for --gres=gpu:1")};
}

void check_driver_files(const Facts& facts, Findings& findings)
{
  Host& host = *facts.host;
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
      } else if (is_stub_driver(host, path) && path != facts.driver) {
        findings.push_back({Code::wrong_driver, Severity::warning,
                            sformat("libcuda.so would load as the link-time stub {}; Numba and "
                                    "cuDNN ask for that name",
                                    path),
                            by_dropping(path)});
      }
    }
  }
  if (!uses_cuda) {
    return;
  }
  if (!facts.driver.empty()) {
    check_library(facts, facts.driver, findings);
  }

  if (hides_every_device(facts.target.environment.get("CUDA_VISIBLE_DEVICES"))) {
    findings.push_back(hidden_devices(facts));
  }
}

} // namespace cuenv
