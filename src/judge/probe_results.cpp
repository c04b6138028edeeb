// no-gpu, gpu-hidden, gpu-busy, smoke-failed and whatever else a failure in the probe means

#include "catalog/driver_errors.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "protocol/probe.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The lack of a GPU is the one failure that gpu = "optional" excuses.
Fault no_gpu(const Evidence& evidence, const std::string& message, DriverFault::Kind kind)
{
  return {Code::no_gpu,
          evidence.profile.gpu == GpuMode::required ? Severity::error : Severity::note,
          message,
          DriverFault{kind},
          {Cause::Kind::driver_library}};
}

Fault wrong_driver(const std::string& message, DriverFault::Kind kind)
{
  return {Code::wrong_driver,
          Severity::error,
          message,
          DriverFault{kind},
          {Cause::Kind::driver_library}};
}

Fault without_driver(const Evidence& evidence, const ProbeResult& result)
{
  const Machine& machine = evidence.machine;
  if (!machine.driver.path.empty()) {
    return wrong_driver(
        sformat("the driver {} cannot be loaded: {}", machine.driver.path, result.detail),
        DriverFault::unloadable);
  }
  if (const Strings& drivers = machine.drivers_off_the_path; !drivers.empty()) {
    return wrong_driver(
        sformat("the driver {} is installed, but not on the loader's search path", drivers[0]),
        DriverFault::off_search_path);
  }
  const std::string message = "there is no NVIDIA driver here: libcuda.so.1 is not found";
  if (machine.is_container) {
    return no_gpu(evidence, message + ", and this is a container", DriverFault::not_in_container);
  }
  if (machine.kernel_module) {
    return wrong_driver(
        sformat("the kernel module {} is loaded, but its libcuda.so.1 is not installed",
                machine.kernel_module.text()),
        DriverFault::no_libraries);
  }
  return no_gpu(evidence, message, DriverFault::absent);
}

Fault without_device(const Evidence& evidence, const std::string& driver)
{
  if (evidence.visible_devices) {
    return hidden_devices(evidence);
  }
  const Machine& machine = evidence.machine;
  const std::string message =
      sformat("the driver {} finds no GPU (CUDA_ERROR_NO_DEVICE, 100)", driver);
  if (machine.denies_device_access) {
    return no_gpu(evidence, message + ": you may not open /dev/nvidiactl",
                  DriverFault::no_device_access);
  }
  if (machine.is_container) {
    return no_gpu(evidence, message + ", and this is a container", DriverFault::not_in_container);
  }
  return no_gpu(
      evidence,
      message + (machine.kernel_module || machine.is_wsl ? "" : ": no kernel module is loaded"),
      DriverFault::no_device);
}

// What the rules about files take for the cause of a fault with this code.
Cause cause_of(Code code, const Device* device)
{
  switch (code) {
  case Code::wrong_driver:
  case Code::driver_mismatch:
    return {Cause::Kind::driver_library};
  case Code::driver_too_old:
    return {Cause::Kind::driver_age};
  case Code::unsupported_gpu:
    return {Cause::Kind::device, device ? dotted(device->capability) : ""};
  default:
    return {};
  }
}

std::string what_happened(const ProbeResult& result)
{
  if (!result.has_answered()) {
    return "the probe " + result.detail;
  }
  if (result.code == probe::k_wrong_result) {
    return "it gave a wrong result: " + result.detail;
  }
  return result.code < 0 ? result.detail
                         : sformat("{} returned {}{}", result.call, result.code,
                                   result.detail.empty() ? "" : " (" + result.detail + ")");
}

Fault library_failure(const Evidence& evidence, const ProbeResult& result, const std::string& where)
{
  const bool is_cudnn = result.tests_cudnn();
  const char* stem = is_cudnn ? "libcudnn" : "libcublas";
  const Toolchain* toolchain = evidence.toolchain();
  const bool matters =
      (is_cudnn ? evidence.selection.pin.needs_cudnn : evidence.profile.pins_cuda())
      || needs(evidence, stem);
  const bool is_wrong_architecture =
      is_cudnn ? result.code == 6 || result.code == 3007 : result.code == 8;
  const bool is_from_library = result.call.starts_with(is_cudnn ? "cudnn" : "cublas");
  if (is_from_library && (is_cudnn ? result.code == 2 || result.code == 4004 : result.code == 3)) {
    return {Code::gpu_busy, Severity::warning,
            sformat("there is too little free memory on {}: {}", where, what_happened(result)),
            DriverFault{.kind = DriverFault::status, .number = probe::k_out_of_memory}};
  }
  const bool is_unsupported = is_from_library && is_wrong_architecture;
  Fault fault{
      is_unsupported ? Code::unsupported_gpu : Code::smoke_failed,
      matters ? Severity::error : Severity::warning,
      sformat("the {} test with {} of {} failed on {}: {}", result.stage, stem,
              toolchain ? toolchain->part_for(sformat("{}.so", stem)).describe() : "the system",
              where, what_happened(result)),
      GpuFault{is_unsupported ? GpuFault::library_unsupported : GpuFault::library_failed}};
  if (result.end == ProbeResult::End::timed_out) {
    fault.detail = GpuFault{GpuFault::library_slow};
  } else if (const PinnedFile* file = evidence.pinned_file(sformat("{}.so", stem));
             file && !is_unsupported) {
    fault.cause = cause_in(evidence, file->real_path);
  }
  return matters ? fault : in_package(evidence, role_of_cuda(evidence), fault);
}

const Device* device_of(const Evidence& evidence, const ProbeResult& result)
{
  return find_by(evidence.machine.devices, &Device::index, result.device);
}

GpuFault kind_of_failure(const ProbeResult& result)
{
  if (result.end == ProbeResult::End::timed_out) {
    return {GpuFault::timed_out};
  }
  const bool is_wrong = result.has_answered() && result.code == probe::k_wrong_result;
  return {is_wrong ? GpuFault::wrong_result : GpuFault::failed};
}

Fault describe(const Evidence& evidence, const ProbeResult& result)
{
  const std::string& driver = evidence.machine.driver.path;
  std::string where = "the driver " + (driver.empty() ? "libcuda.so.1" : driver);
  if (const Device* device = device_of(evidence, result)) {
    where = sformat("{} with {}", device->describe(), where);
  }
  if (result.has_answered() && result.stage == probe::k_stage_load) {
    return without_driver(evidence, result);
  }
  if (result.has_answered() && result.stage == probe::k_stage_init
      && result.code == probe::k_no_device) {
    return without_device(evidence, driver);
  }
  const bool is_from_driver = result.has_answered() && result.call.size() > 2
                              && result.call[2] >= 'A' && result.call[2] <= 'Z';
  if (const DriverError* error = is_from_driver ? driver_error(result.code) : nullptr) {
    // A framework whose driver does not even start takes the CPU without a word.
    const bool may_wait =
        error->code == Code::gpu_busy
        && (result.stage != probe::k_stage_init || evidence.profile.gpu != GpuMode::required);
    return {.code = error->code,
            .severity = may_wait ? Severity::warning : Severity::error,
            .message = sformat("{} returned CUDA_ERROR_{} ({}) on {}: {}", result.call, error->name,
                               error->status, where, error->cause),
            .detail = DriverFault{.kind = DriverFault::status, .number = error->status},
            .headline = result.device < 0 ? error->cause
                                          : sformat("GPU {}: {}", result.device, error->cause)};
  }
  if (result.tests_library()) {
    return library_failure(evidence, result, where);
  }
  return {Code::smoke_failed, Severity::error,
          sformat("the {} test failed on {}: {}", result.stage, where, what_happened(result)),
          kind_of_failure(result)};
}

// cuBLAS and cuDNN fail in many ways on a driver or a GPU that is too old for them.
std::optional<Cause> misfit_among(const Faults& faults)
{
  const Fault* misfit = find_where(faults, [](const Fault& fault) {
    const Cause::Kind kind = fault.cause.kind;
    return fault.severity == Severity::error
           && (kind == Cause::Kind::driver_age || kind == Cause::Kind::device
               || kind == Cause::Kind::jit);
  });
  return misfit ? std::optional(misfit->cause) : std::nullopt;
}

} // namespace

void check_probe_results(const Evidence& evidence, Faults& faults)
{
  const bool found_a_free_one =
      std::ranges::any_of(evidence.probe_results, [](const ProbeResult& result) {
        return result.ok && result.stage == probe::k_stage_context;
      });
  const std::optional<Cause> misfit = misfit_among(faults);
  for (const ProbeResult& result : evidence.probe_results) {
    if (result.ok || lacks_jit(result)) {
      continue;
    }
    Fault& fault = faults.emplace_back(describe(evidence, result));
    if (fault.code == Code::smoke_failed && result.tests_library() && misfit) {
      fault.cause = *misfit;
    } else if (fault.cause == Cause()) {
      fault.cause = cause_of(fault.code, device_of(evidence, result));
    }
    fault.is_symptom = true; // a rule about files can name the file
    if (is_busy(result) && found_a_free_one) {
      fault.message += "; another GPU is free";
    }
  }
}

} // namespace cuenv
