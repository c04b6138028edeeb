// missing-jit-tool: XLA compiles kernels at run time, with ptxas and libdevice

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// `has_fallback` says whether XLA has another way to compile.
void complain(const Evidence& evidence, const Framework& framework, const std::string& problem,
              bool has_fallback, Faults& faults)
{
  const bool is_fatal = !has_fallback && framework.compiler == Framework::Compiler::essential;
  const Role role = Role::of(framework);
  faults.push_back(in_package(
      evidence, role,
      {.code = Code::missing_jit_tool,
       .severity = is_fatal ? Severity::error : Severity::warning,
       .message = sformat("{}; {} at {} {}", problem, framework.title, framework.directory,
                          is_fatal ? "cannot compile its kernels"
                                   : "will stall or fail in operations that XLA compiles"),
       .detail = MissingXlaTool{framework.name},
       .cause = misfit_of(evidence, role).value_or(Cause{Cause::Kind::compiler}),
       .is_symptom = true}));
}

// How a ptxas fails the first device, as in "too old for GPU 0"; nothing if it does not.
std::optional<std::string> misfit_on(const Machine& machine, const Framework& framework,
                                     const Version& ptxas)
{
  const Device& device = machine.devices[0];

  // XLA compiles for the newest architecture that it knows itself: 8.6 in TensorFlow 2.4.
  // A build that gives only its major, as JAX does, knows all of that major's.
  const Version own = framework.cuda.size() < 2 ? Version{framework.cuda[0], 99} : framework.cuda;
  const int wanted = std::min(device.capability, newest_capability(std::max(own, Version{11, 1})));
  if (release_of(ptxas) && wanted > newest_capability(ptxas)) {
    return "too old for " + device.describe();
  }
  if (device.capability < oldest_capability(ptxas)) {
    return "too new for " + device.describe();
  }
  if (machine.driver.ceiling && ptxas[0] > machine.driver.ceiling[0]) {
    return "too new for a driver that runs CUDA " + machine.driver.ceiling.text();
  }
  return std::nullopt;
}

} // namespace

void check_jit_tools(const Evidence& evidence, Faults& faults)
{
  // The toolchain that is yet to be installed will bring them.
  if (evidence.profile.gpu == GpuMode::off
      || (!evidence.toolchain() && evidence.selection.shortfall)) {
    return;
  }
  for (const auto& [name, tools] : evidence.jit_tools) {
    const Framework& framework = *evidence.framework_named(name);
    if (tools.ptxas.empty()) {
      complain(evidence, framework, "there is no ptxas in the toolchain or on PATH",
               tools.has_built_in_ptxas, faults);
    } else if (tools.ptxas_version && tools.ptxas_version < framework.least_ptxas) {
      complain(evidence, framework,
               sformat("{} is release {}, older than {}", tools.ptxas, tools.ptxas_version.text(),
                       framework.least_ptxas.text()),
               tools.has_built_in_ptxas, faults);
    }
    if (!tools.has_libdevice) {
      complain(evidence, framework, "there is no nvvm/libdevice/libdevice.10.bc where XLA looks",
               /*has_fallback=*/false, faults);
    }
  }
}

void check_ptxas_on_device(const Evidence& evidence, Faults& faults)
{
  for (const auto& [name, tools] : evidence.jit_tools) {
    if (!tools.ptxas_version || evidence.machine.devices.empty()) {
      continue;
    }
    const Framework& framework = *evidence.framework_named(name);
    if (const std::optional<std::string> misfit =
            misfit_on(evidence.machine, framework, tools.ptxas_version)) {
      complain(evidence, framework,
               sformat("{} is release {}, {}", tools.ptxas, tools.ptxas_version.text(), *misfit),
               tools.has_built_in_ptxas, faults);
    }
  }
}

} // namespace cuenv
