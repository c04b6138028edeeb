// unsupported-gpu: whether the toolchain and the target's own kernels run on the devices

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"
#include "elf/fatbin.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

#include <set>

namespace cuenv {
namespace {

// A job takes the first visible device unless it says otherwise.
Severity weight_on(const Device& device, Severity severity)
{
  return device.index == 0 ? severity : std::min(severity, Severity::warning);
}

Cause cause_of(const Device& device)
{
  return {Cause::Kind::device, dotted(device.capability)};
}

void check_toolchain_on(const Evidence& evidence, const Device& device, Faults& faults)
{
  const auto report = [&](const std::string& message, GpuFault::Kind kind) {
    faults.push_back(in_package(evidence, role_of_cuda(evidence),
                                {Code::unsupported_gpu, weight_on(device, Severity::error), message,
                                 GpuFault{kind, device.capability}, cause_of(device)}));
  };
  const Toolchain* toolchain = evidence.toolchain();
  const Version cuda = cuda_in_use(evidence);
  const GpuFamily* family = family_of(device.capability);
  if (const int oldest = oldest_capability(cuda); device.capability < oldest) {
    report(sformat("{} needs compute capability {} or more, which {} lacks",
                   toolchain ? toolchain->cuda.describe() : "CUDA " + cuda.text(), dotted(oldest),
                   device.describe()),
           GpuFault::dropped_by_cuda);
    return;
  }
  const bool uses_cudnn = toolchain && toolchain->cudnn
                          && (evidence.selection.pin.needs_cudnn || may_need(evidence, "libcudnn"));
  if (uses_cudnn && family && family->last_cudnn
      && family->last_cudnn < toolchain->cudnn->version.first(2)) {
    report(sformat("{} does not run on {}; the last that does is cuDNN {}",
                   toolchain->cudnn->describe(), device.describe(), family->last_cudnn.text()),
           GpuFault::dropped_by_cudnn);
  }
}

// One file's GPU code, held against one device.
struct Kernels {
  size_t failing() const { return fit.without_image + fit.ptx_too_new; }
  bool mostly_fail() const { return failing() * 2 > fit.containers; }

  const Object* object;
  const Role* role;
  size_t size;
  GpuFit fit;
  bool fails_for_jit = false; // it would run if the driver were free to choose among its images
};

// The driver may be told to ignore machine code, or be unable to compile PTX.
void allow_for_jit(const Evidence& evidence, std::vector<GpuContainer> containers,
                   const Device& device, Kernels& kernels)
{
  const bool takes_machine_code = evidence.ptx_jit.forced_by.empty();
  const bool takes_ptx = obstacle_to_jit(evidence).empty();
  if ((takes_machine_code && takes_ptx) || kernels.mostly_fail()) {
    return;
  }
  for (GpuContainer& container : containers) {
    for (GpuImage& image : container) {
      image.is_ignored = !(image.is_ptx ? takes_ptx : takes_machine_code);
    }
  }
  const GpuFit fit =
      judge_fit(containers, device.capability, ptx_of_ceiling(evidence.machine.driver.ceiling));
  kernels.fails_for_jit = fit.without_image + fit.ptx_too_new > kernels.failing();
  kernels.fit = fit;
}

Fault jit_fault(const Evidence& evidence, const std::string& share_has, Severity severity,
                const Device& device)
{
  if (const std::string& variable = evidence.ptx_jit.forced_by; !variable.empty()) {
    return {Code::unsupported_gpu,
            severity,
            sformat("{}=1 makes the driver ignore machine code, and {} no PTX that it can "
                    "compile for {}",
                    variable, share_has, device.describe()),
            LaunchFault{LaunchFault::harmful_variable, variable},
            {Cause::Kind::jit}};
  }
  return {Code::smoke_failed,
          severity,
          sformat("{} only PTX for {}, and {}", share_has, device.describe(),
                  obstacle_to_jit(evidence)),
          GpuFault{GpuFault::only_ptx, device.capability},
          {Cause::Kind::jit}};
}

Fault describe(const Evidence& evidence, const Kernels& kernels, const Device& device)
{
  const Role& role = *kernels.role;
  const GpuFit& fit = kernels.fit;
  const Severity severity =
      weight_on(device, kernels.mostly_fail() ? severity_of(role) : Severity::warning);
  const std::string share_has =
      sformat("{} of {} code {} in {} {}", kernels.failing(), fit.containers,
              fit.containers == 1 ? "unit" : "units", kernels.object->real_path,
              kernels.failing() == 1 ? "has" : "have");
  if (kernels.fails_for_jit) {
    return in_package(evidence, role, jit_fault(evidence, share_has, severity, device));
  }
  if (fit.ptx_too_new > fit.without_image) {
    return in_package(evidence, role,
                      {Code::driver_too_old,
                       severity,
                       sformat("{} only PTX {} for {}, and the driver compiles up to {}", share_has,
                               dotted(fit.ptx_needed), device.describe(),
                               dotted(ptx_of_ceiling(evidence.machine.driver.ceiling))),
                       GpuFault{GpuFault::ptx_too_new, device.capability},
                       {Cause::Kind::driver_age}});
  }
  Fault fault{Code::unsupported_gpu, severity,
              sformat("{} no code for {}; it is built for {}", share_has, device.describe(),
                      join(fit.architectures, " ")),
              GpuFault{GpuFault::no_kernels, device.capability, role.package}, cause_of(device)};
  fault.headline =
      sformat("{}{} is not built for the {}", kernels.failing() < fit.containers ? "some of " : "",
              base_name(kernels.object->real_path), device.name);
  return in_package(evidence, role, std::move(fault));
}

// A package holds modules for some GPUs only, and knows not to call them on others. So it is enough
// that one of an extension's files suits the device, and for a framework that its largest does.
void check_package(const Evidence& evidence, std::span<const Kernels> files, const Device& device,
                   Faults& faults)
{
  const Kernels& largest = *std::ranges::max_element(files, {}, &Kernels::size);
  const bool is_extension = largest.role->is_extension;
  if (!largest.mostly_fail()
      || (is_extension && !std::ranges::all_of(files, &Kernels::mostly_fail))) {
    return;
  }
  Fault fault = describe(evidence, largest, device);
  // An extension is at fault by itself unless what it is built on lacks the GPU too.
  if (is_extension && !find_by(faults, &Fault::cause, fault.cause)
      && fault.cause.kind == Cause::Kind::device) {
    fault.cause = {Cause::Kind::build, fault.package};
  }
  faults.push_back(std::move(fault));
}

void check_process_on(const Evidence& evidence, const Simulation& simulation, const Device& device,
                      Faults& faults)
{
  // Frameworks come before extensions in this order.
  std::map<std::pair<bool, std::string>, std::vector<Kernels>> by_package;
  for (const Object* object : simulation.objects()) {
    const auto code = evidence.gpu_code.find(object->real_path);
    if (code == evidence.gpu_code.end()) {
      continue;
    }
    const auto& [size, containers, relocatable] = code->second;
    if (!containers) {
      faults.push_back(
          {Code::unverified, Severity::note,
           sformat("the GPU code in {} is in a format that cuenv cannot read", object->real_path)});
      continue;
    }
    const Role& role = simulation.role_of(*object);
    std::vector<GpuContainer> given = containers_for(*containers, relocatable, device.capability);
    Kernels kernels{
        object, &role, size,
        judge_fit(given, device.capability, ptx_of_ceiling(evidence.machine.driver.ceiling))};
    allow_for_jit(evidence, std::move(given), device, kernels);
    if (role.package.empty() && kernels.failing() > 0) {
      faults.push_back(describe(evidence, kernels, device));
    } else if (!role.package.empty() && kernels.fit.containers > 0) {
      by_package[{role.is_extension, role.package}].push_back(kernels);
    }
  }
  for (const auto& [package, files] : by_package) {
    check_package(evidence, files, device, faults);
  }
}

} // namespace

void check_gpu_code(const Evidence& evidence, Faults& faults)
{
  std::set<int> capabilities;
  for (const Device& device : evidence.machine.devices) {
    if (!capabilities.insert(device.capability).second) {
      continue;
    }
    check_toolchain_on(evidence, device, faults);
    for (const Simulation& simulation : evidence.simulations) {
      check_process_on(evidence, simulation, device, faults);
    }
  }
}

} // namespace cuenv
