// wrong-driver, driver-mismatch and gpu-hidden, as far as files and variables show

#include "catalog/libraries.hpp"
#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr const char* k_wsl_directory = "/usr/lib/wsl";

Fix by_dropping(const std::string& path)
{
  return Fix::by_hand(Manual::shell,
                      sformat("take {} off LD_LIBRARY_PATH, library_path and /etc/ld.so.conf.d, "
                              "and remove any link or RPATH to it",
                              dir_name(path)));
}

void check_library(const Evidence& evidence, const Driver& driver, Findings& findings)
{
  const auto report = [&](Code code, const std::string& message, const Fix& fix) {
    findings.push_back({code, Severity::error, message, fix, {Cause::Kind::driver_library}});
  };
  const Version& kernel = evidence.machine.kernel_module;
  const std::string& path = driver.path;
  const Version& version = driver.version;
  if (driver.is_stub) {
    report(
        Code::wrong_driver,
        sformat("libcuda.so.1 would load as {}, which is a link-time stub and not a driver", path),
        by_dropping(path));
  } else if (evidence.machine.is_wsl && version && !is_within(path, k_wsl_directory)) {
    report(
        Code::wrong_driver,
        sformat("libcuda.so.1 would load as {}, a Linux driver, but WSL2 needs the one in {}/lib",
                path, k_wsl_directory),
        by_adding_to_library_path(evidence, path_join(k_wsl_directory, "lib"))
            .noting("or remove the Linux driver's packages"));
  } else if (kernel && version && !version.starts_with(kernel) && !kernel.starts_with(version)
             && !is_compat_driver(path)) {
    report(Code::driver_mismatch,
           sformat("{} is version {}, but the kernel module is {}", path, version.text(),
                   kernel.text()),
           Fix::by_asking("reboot, since the driver was changed under the running kernel")
               .noting("in a container, start it anew"));
  } else if (kernel && version && version < kernel) {
    report(Code::wrong_driver,
           sformat("{} is a compatibility library, version {}, older than the kernel module {}",
                   path, version.text(), kernel.text()),
           by_dropping(path));
  }
}

} // namespace

Finding hidden_devices(const Evidence& evidence)
{
  return {Code::gpu_hidden,
          evidence.profile.gpu == GpuMode::required ? Severity::error : Severity::note,
          sformat("CUDA_VISIBLE_DEVICES={} hides every GPU",
                  shell_word(evidence.visible_devices.value_or(""))),
          Fix::by_hand(Manual::shell,
                       "unset CUDA_VISIBLE_DEVICES, or set it to an index from `nvidia-smi -L`")
              .noting("under Slurm, ask for --gres=gpu:1")};
}

void check_driver_files(const Evidence& evidence, Findings& findings)
{
  if (evidence.profile.gpu == GpuMode::off) {
    return;
  }
  if (!evidence.hider_of_devices.empty() && !hides_every_device(evidence.visible_devices)) {
    findings.push_back(
        {Code::gpu_hidden,
         evidence.profile.gpu == GpuMode::required ? Severity::warning : Severity::note,
         sformat("{} sets CUDA_VISIBLE_DEVICES so that it hides every GPU",
                 evidence.hider_of_devices),
         Fix::by_hand(Manual::project, "take that line out")
             .noting("if the job is meant for the CPU, pass `--gpu off`")});
  }
  // A program that has nothing to do with CUDA is not judged by the driver.
  bool uses_cuda = evidence.toolchain() || !evidence.command;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      uses_cuda = uses_cuda || is_cuda_library(request->name);
      if (request->object == k_no_index || stem_of(request->name) != "libcuda") {
        continue;
      }
      const Object& object = simulation.object_at(request->object);
      const std::string& path = object.real_path;
      const bool is_stub = evidence.library(object).is_stub_driver;
      if (request->name != "libcuda.so") {
        check_library(evidence,
                      {.path = path, .version = driver_library_version(path), .is_stub = is_stub},
                      findings);
      } else if (is_stub && path != evidence.machine.driver.path) {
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
  if (!evidence.machine.driver.path.empty()) {
    check_library(evidence, evidence.machine.driver, findings);
  }

  if (hides_every_device(evidence.visible_devices)) {
    findings.push_back(hidden_devices(evidence));
  }
}

} // namespace cuenv
