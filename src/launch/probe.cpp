#include "launch/probe.hpp"

#include "catalog/libraries.hpp"
#include "gpu/this_machine.hpp"
#include "plan/strangers_code.hpp"
#include "protocol/probe.hpp"

namespace cuenv {
namespace {

// The soname of the toolchain's library of this stem; empty if it has none.
std::string soname_of(Host& host, const Toolchain& toolchain, std::string_view stem)
{
  for (const Installation* part : toolchain.parts()) {
    for (const auto& [name, path] : part->libraries) {
      if (stem_of(name) == stem) {
        const std::string& soname = ElfFile::open(host, path)->soname;
        return stem_of(soname) == stem ? soname : name;
      }
    }
  }
  return {};
}

ProbeRequest request_for(Host& host, const Plan& plan, const SmokeOptions& options)
{
  ProbeRequest request{.environment = options.is_driver_alone
                                          ? users_own_environment(plan.intent, plan.job_environment)
                                          : plan.job_environment,
                       .timeout_seconds = plan.intent.profile.smoke_timeout,
                       .on_stage = options.on_stage};
  if (const std::optional<Toolchain>& toolchain = plan.selection.toolchain;
      toolchain && !options.is_driver_alone) {
    request.cublas = soname_of(host, *toolchain, "libcublas");
    request.cudnn = soname_of(host, *toolchain, "libcudnn");
  }
  if (options.all_devices) {
    request.options.emplace_back(probe::k_option_all);
  }
  if (options.stress) {
    request.options.emplace_back(probe::k_option_stress);
  }
  return request;
}

} // namespace

SmokeAnswer ask_probe(Host& host, const Plan& plan, const Machine& machine,
                      const SmokeOptions& options)
{
  const Driver& driver = machine.driver;
  // The probe would only confirm that there is no driver, and a FIFO in its place would hang it.
  if (driver.failure && (options.may_reuse || !driver.path.empty())) {
    return {.report = {.results = {{.stage = probe::k_stage_load,
                                    .code = probe::k_not_loadable,
                                    .detail = *driver.failure}}}};
  }
  return probe_or_reuse(host, request_for(host, plan, options),
                        driver.path + " " + machine.kernel_module.text(),
                        options.may_reuse ? plan.intent.profile.smoke_ttl : 0);
}

Machine see_machine(Host& host, const Environment& environment, int timeout_seconds)
{
  Machine machine = read_machine(host);
  machine.driver = look_for_driver(host, environment);
  if (machine.driver.failure) {
    return machine;
  }
  const ProbeRequest request{.environment = environment, .timeout_seconds = timeout_seconds};
  return with_probe(host, std::move(machine), ProbeReport::parse(run_probe(host, request)));
}

} // namespace cuenv
