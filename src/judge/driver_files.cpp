// wrong-driver, driver-mismatch and gpu-hidden, as far as files and variables show

#include "catalog/driver_errors.hpp"
#include "catalog/libraries.hpp"
#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "protocol/probe.hpp"
#include "util/format.hpp"

#include <algorithm>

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

// Whether the probe has found that this library cannot work with the kernel module; nothing if it
// has not tried the library.
std::optional<bool> has_failed_in_probe(const Evidence& evidence, const Driver& driver)
{
  const auto start =
      std::ranges::find(evidence.probe_results, probe::k_stage_init, &ProbeResult::stage);
  if (start == evidence.probe_results.end() || driver.path != evidence.machine.driver.path) {
    return std::nullopt;
  }
  if (start->ok || start->end == ProbeResult::End::timed_out) {
    return false;
  }
  const DriverError* error = driver_error(start->code);
  if (error && (error->code == Code::driver_mismatch || error->code == Code::wrong_driver)) {
    return true;
  }
  // Drivers from before the statuses for this fault fail in vaguer ways.
  const bool is_vague = !error || start->code == probe::k_not_initialized
                        || start->code == probe::k_unknown_error
                        || (start->code == probe::k_no_device && !evidence.visible_devices);
  return is_vague
         && (driver.company == Driver::Company::its_own_driver
             || driver.version < evidence.machine.kernel_module);
}

Finding mismatch_of(const Evidence& evidence, const Driver& driver)
{
  const Version& kernel = evidence.machine.kernel_module;
  Finding finding{Code::driver_mismatch,
                  Severity::error,
                  sformat("{} is version {}, but the kernel module is {}", driver.path,
                          driver.version.text(), kernel.text()),
                  Fix::by_asking("reboot, since the driver was changed under the running kernel")
                      .noting("in a container, start it anew"),
                  {Cause::Kind::driver_library}};
  if (is_compat_driver(driver.path)) {
    finding.code = Code::wrong_driver;
    finding.message =
        sformat("{} is a compatibility library, version {}, older than the kernel module {}",
                driver.path, driver.version.text(), kernel.text());
    finding.fix = by_dropping(driver.path);
  } else if (driver.company != Driver::Company::its_own_driver && evidence.machine.is_container) {
    finding.fix = Fix::by_hand(Manual::machine,
                               "use an image for a CUDA that the host's driver runs, or take the "
                               "cuda-compat package out of this one")
                      .noting("if the host's driver was upgraded, start the container anew");
  }
  return finding;
}

// A newer libcuda works over an older module where it is one for forward compatibility and the GPU
// takes that. Only the probe can tell, so the versions just explain its failure.
void check_against_module(const Evidence& evidence, const Driver& driver, Findings& findings)
{
  const bool is_newer = evidence.machine.kernel_module < driver.version;
  const std::optional<bool> has_failed = has_failed_in_probe(evidence, driver);
  if (has_failed == false || (is_newer && is_compat_driver(driver.path))) {
    return;
  }
  Finding finding = mismatch_of(evidence, driver);
  finding.awaits_probe = !has_failed && driver.path == evidence.machine.driver.path;
  if (!has_failed && is_newer && driver.company != Driver::Company::its_own_driver) {
    const bool is_meant =
        driver.company == Driver::Company::modules_driver || evidence.machine.is_container;
    finding.severity = is_meant ? Severity::note : Severity::warning;
    finding.message += "; that works only as forward compatibility, which `cuenv smoke` tests";
  }
  findings.push_back(std::move(finding));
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
  } else if (kernel && version && !version.starts_with(kernel) && !kernel.starts_with(version)) {
    check_against_module(evidence, driver, findings);
  }
}

using Devices = DriverVariables::Devices;

Fix by_showing_devices()
{
  return Fix::by_hand(Manual::shell,
                      "unset CUDA_VISIBLE_DEVICES, or set it to an index from `nvidia-smi -L`")
      .noting("under Slurm, ask for --gres=gpu:1");
}

// A script may well mean what it does to the devices, so none of this stops it.
void check_scripts_devices(const Evidence& evidence, Findings& findings)
{
  const DriverVariables& variables = evidence.driver_variables;
  const Severity severity =
      evidence.profile.gpu == GpuMode::required ? Severity::warning : Severity::note;
  if (variables.devices == Devices::hidden && !hides_every_device(evidence.visible_devices)) {
    findings.push_back(
        {Code::gpu_hidden, severity,
         sformat("{} sets CUDA_VISIBLE_DEVICES so that it hides every GPU", variables.script),
         Fix::by_hand(Manual::project, "take that line out")
             .noting("if the job is meant for the CPU, pass `--gpu off`")});
  } else if (variables.devices == Devices::may_be_shown) {
    findings.push_back({Code::gpu_hidden, severity,
                        sformat("CUDA_VISIBLE_DEVICES hides every GPU when the job starts, and "
                                "whether {} makes one visible cannot be told",
                                variables.script),
                        by_showing_devices()});
  }
}

} // namespace

Finding hidden_devices(const Evidence& evidence)
{
  const DriverVariables& variables = evidence.driver_variables;
  const bool is_chosen = variables.devices == Devices::chosen;
  return {Code::gpu_hidden,
          evidence.profile.gpu == GpuMode::required ? Severity::error : Severity::note,
          sformat("CUDA_VISIBLE_DEVICES={}{} hides every GPU",
                  shell_word(evidence.visible_devices.value_or("")),
                  is_chosen ? ", as " + variables.script + " sets it," : ""),
          is_chosen
              ? Fix::by_hand(Manual::project, "change it there to an index from `nvidia-smi -L`")
              : by_showing_devices()};
}

void check_driver_files(const Evidence& evidence, Findings& findings)
{
  if (evidence.profile.gpu == GpuMode::off) {
    return;
  }
  check_scripts_devices(evidence, findings);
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
        const Driver own{.path = path, .version = driver_library_version(path), .is_stub = is_stub};
        check_library(evidence,
                      path == evidence.machine.driver.path ? evidence.machine.driver : own,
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
