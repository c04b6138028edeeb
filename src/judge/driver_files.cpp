// wrong-driver, driver-mismatch and gpu-hidden, as far as files and variables show

#include "catalog/driver_errors.hpp"
#include "catalog/libraries.hpp"
#include "judge/rules.hpp"
#include "protocol/probe.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr const char* k_wsl_directory = "/usr/lib/wsl";

// Whether the probe has found that this library cannot work with the kernel module; nothing if it
// has not tried the library.
std::optional<bool> has_failed_in_probe(const Evidence& evidence, const Driver& driver)
{
  const ProbeResult* start =
      find_by(evidence.probe_results, &ProbeResult::stage, probe::k_stage_init);
  if (!start || driver.path != evidence.machine.driver.path) {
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

Fault mismatch_of(const Evidence& evidence, const Driver& driver)
{
  const Version& kernel = evidence.machine.kernel_module;
  Fault fault{Code::driver_mismatch,
              Severity::error,
              sformat("{} is version {}, but the kernel module is {}", driver.path,
                      driver.version.text(), kernel.text()),
              DriverFault{DriverFault::changed_under_kernel},
              {Cause::Kind::driver_library}};
  if (is_compat_driver(driver.path)) {
    fault.code = Code::wrong_driver;
    fault.message =
        sformat("{} is a compatibility library, version {}, older than the kernel module {}",
                driver.path, driver.version.text(), kernel.text());
    fault.detail = DriverFault{DriverFault::stray_library, driver.path};
  } else if (driver.company != Driver::Company::its_own_driver && evidence.machine.is_container) {
    fault.detail = DriverFault{DriverFault::compat_in_image};
  }
  return fault;
}

// A newer libcuda works over an older module where it is one for forward compatibility and the GPU
// takes that. Only the probe can tell, so the versions just explain its failure.
void check_against_module(const Evidence& evidence, const Driver& driver, Faults& faults)
{
  const bool is_newer = evidence.machine.kernel_module < driver.version;
  const std::optional<bool> has_failed = has_failed_in_probe(evidence, driver);
  if (has_failed == false || (is_newer && is_compat_driver(driver.path))) {
    return;
  }
  Fault fault = mismatch_of(evidence, driver);
  fault.awaits_probe = !has_failed && driver.path == evidence.machine.driver.path;
  if (!has_failed && is_newer && driver.company != Driver::Company::its_own_driver) {
    const bool is_meant =
        driver.company == Driver::Company::modules_driver || evidence.machine.is_container;
    fault.severity = is_meant ? Severity::note : Severity::warning;
    fault.message += "; that works only as forward compatibility, which `cuenv smoke` tests";
  }
  faults.push_back(std::move(fault));
}

void check_library(const Evidence& evidence, const Driver& driver, Faults& faults)
{
  const auto report = [&](Code code, const std::string& message, const DriverFault& detail) {
    faults.push_back({code, Severity::error, message, detail, {Cause::Kind::driver_library}});
  };
  const Version& kernel = evidence.machine.kernel_module;
  const std::string& path = driver.path;
  const Version& version = driver.version;
  if (driver.is_stub) {
    report(
        Code::wrong_driver,
        sformat("libcuda.so.1 would load as {}, which is a link-time stub and not a driver", path),
        DriverFault{DriverFault::stray_library, path});
  } else if (evidence.machine.is_wsl && version && !is_within(path, k_wsl_directory)) {
    report(
        Code::wrong_driver,
        sformat("libcuda.so.1 would load as {}, a Linux driver, but WSL2 needs the one in {}/lib",
                path, k_wsl_directory),
        DriverFault{DriverFault::linux_driver_in_wsl});
  } else if (kernel && version && !version.starts_with(kernel) && !kernel.starts_with(version)) {
    check_against_module(evidence, driver, faults);
  }
}

using Devices = DriverVariables::Devices;

// A script may well mean what it does to the devices, so none of this stops it.
void check_scripts_devices(const Evidence& evidence, Faults& faults)
{
  const DriverVariables& variables = evidence.driver_variables;
  const Severity severity =
      evidence.profile.gpu == GpuMode::required ? Severity::warning : Severity::note;
  if (variables.devices == Devices::hidden && !hides_every_device(evidence.visible_devices)) {
    faults.push_back(
        {Code::gpu_hidden, severity,
         sformat("{} sets CUDA_VISIBLE_DEVICES so that it hides every GPU", variables.script),
         GpuFault{GpuFault::hidden_by_script}});
  } else if (variables.devices == Devices::may_be_shown) {
    faults.push_back({Code::gpu_hidden, severity,
                      sformat("CUDA_VISIBLE_DEVICES hides every GPU when the job starts, and "
                              "whether {} makes one visible cannot be told",
                              variables.script),
                      GpuFault{GpuFault::hidden_by_shell}});
  }
}

} // namespace

Fault hidden_devices(const Evidence& evidence)
{
  const DriverVariables& variables = evidence.driver_variables;
  const bool is_chosen = variables.devices == Devices::chosen;
  return {Code::gpu_hidden,
          evidence.profile.gpu == GpuMode::required ? Severity::error : Severity::note,
          sformat("CUDA_VISIBLE_DEVICES={}{} hides every GPU",
                  shell_word(evidence.visible_devices.value_or("")),
                  is_chosen ? ", as " + variables.script + " sets it," : ""),
          GpuFault{is_chosen ? GpuFault::misnamed_by_script : GpuFault::hidden_by_shell}};
}

void check_driver_files(const Evidence& evidence, Faults& faults)
{
  if (evidence.profile.gpu == GpuMode::off) {
    return;
  }
  check_scripts_devices(evidence, faults);
  // A program that has nothing to do with CUDA is not judged by the driver.
  bool uses_cuda = evidence.toolchain() || !evidence.command;
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    uses_cuda = uses_cuda || is_cuda_library(request.name);
    if (!object || stem_of(request.name) != "libcuda") {
      continue;
    }
    const std::string& path = object->real_path;
    const bool is_stub = evidence.library(*object).is_stub_driver;
    if (request.name != "libcuda.so") {
      const Driver own{.path = path, .version = driver_library_version(path), .is_stub = is_stub};
      check_library(evidence, path == evidence.machine.driver.path ? evidence.machine.driver : own,
                    faults);
    } else if (is_stub && path != evidence.machine.driver.path) {
      faults.push_back({Code::wrong_driver, Severity::warning,
                        sformat("libcuda.so would load as the link-time stub {}; Numba and "
                                "cuDNN ask for that name",
                                path),
                        DriverFault{DriverFault::stray_library, path}});
    }
  }
  if (!uses_cuda) {
    return;
  }
  if (!evidence.machine.driver.path.empty()) {
    check_library(evidence, evidence.machine.driver, faults);
  }

  if (hides_every_device(evidence.visible_devices)) {
    faults.push_back(hidden_devices(evidence));
  }
}

} // namespace cuenv
