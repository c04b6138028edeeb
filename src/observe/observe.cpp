#include "observe/observe.hpp"

#include "gpu/this_machine.hpp"
#include "observe/observers.hpp"
#include "plan/guard.hpp"
#include "simulate/reach.hpp"
#include "simulate/simulator.hpp"

namespace cuenv {
namespace {

Evidence restate(const Intent& intent, const Selection& selection)
{
  const Target& target = intent.target;
  Evidence evidence{.profile = intent.profile,
                    .is_ambient = intent.is_ambient,
                    .lock = intent.lock,
                    .build = intent.build,
                    .python = target.python,
                    .is_python_guessed = target.is_python_guessed,
                    .lacks_python = intent.lacks_python,
                    .frameworks = target.frameworks,
                    .imported = target.imports.modules,
                    .selection = selection};
  if (target.command) {
    evidence.command = {.kind = target.command->kind};
  }
  // No rule is to read a variable by itself.
  evidence.selection.places.environment = {};
  evidence.selection.places.unused_python_roots = nullptr;
  return evidence;
}

void set_reach(Host& host, const Plan& plan, Depth depth, Evidence& evidence)
{
  Reach reach = reach_of(host, plan.intent.target, evidence.profile, depth);
  evidence.reached = std::move(reach.modules);
  evidence.reached_on_other_paths = std::move(reach.on_other_paths);
  evidence.unread = std::move(reach.unverified);
}

void observe_for_devices(Host& host, Evidence& evidence)
{
  if (evidence.machine.devices.empty()) {
    return;
  }
  evidence.gpu_code = observe_gpu_code(host, evidence);
  for (auto& [name, tools] : evidence.jit_tools) {
    read_ptxas_versions(host, *evidence.framework_named(name), tools);
  }
}

// What the probe would add on that machine.
void observe_other_machine(Host& host, const OtherMachine& other, Evidence& evidence)
{
  if (!evidence.uses_gpu()) {
    evidence.machine.devices.clear();
    return;
  }
  // How cuBLAS and cuDNN fared there says nothing of other releases of them.
  const Toolchain* toolchain = evidence.toolchain();
  const bool has_same_toolchain =
      toolchain && toolchain->cuda.version.text() == other.probed_cuda
      && (toolchain->cudnn ? toolchain->cudnn->version.text() : "") == other.probed_cudnn;
  evidence.probe_results = filtered(other.probe_results, [&](const ProbeResult& result) {
    return has_same_toolchain || !result.tests_library();
  });
  observe_for_devices(host, evidence);
}

} // namespace

Evidence observe_toolchain(Host& host, const Intent& intent, const Selection& selection)
{
  Evidence evidence = restate(intent, selection);
  evidence.compiler = observe_own_compiler(host, selection);
  evidence.drift = observe_drift(host, evidence);
  return evidence;
}

Evidence observe(Host& host, const Plan& plan)
{
  const Target& target = plan.intent.target;
  const Environment& environment = plan.job_environment;
  Evidence evidence = restate(plan.intent, plan.selection);
  if (target.command) {
    evidence.command = observe_command(host, *target.command);
  }
  const std::optional<OtherMachine>& other = plan.intent.machine;
  evidence.visible_devices = other && environment.inherits(k_visible_devices)
                                 ? other->visible_devices
                                 : environment.peek(k_visible_devices); // see LaunchCache
  evidence.ptx_jit = PtxJit::in(environment);
  evidence.driver_variables = plan.driver_variables;
  evidence.launch_options = plan.intent.launch_options;
  evidence.assumptions = plan.intent.assumptions;
  evidence.static_tls = plan.static_tls;
  evidence.machine = machine_for(host, plan.intent, environment);

  evidence.native_distributions = target.distributions;
  evidence.packages = target.packages;
  set_reach(host, plan, Depth::project, evidence);
  evidence.absent_packages = observe_absent_packages(host, plan.intent, evidence);
  evidence.stated_versions = observe_stated_versions(host, evidence);
  evidence.shared_files = observe_shared_files(host, evidence);
  evidence.jit_tools = observe_jit_tools(host, plan, evidence);

  LoaderOptions options = loader_options_in(host, environment);
  if (other) {
    options.elsewhere = loader_on(host, *other);
  }
  evidence.simulations =
      simulate(host, target, evidence.profile, environment, Coverage::all_packages, options);
  evidence.toolchain_files = observe_toolchain_files(host, evidence);
  evidence.libraries = observe_libraries(host, evidence);
  evidence.static_runtimes = observe_static_runtimes(host, evidence);
  evidence.compiler = observe_compiler(host, plan);
  evidence.old_numpy_modules = observe_old_numpy_modules(host, target, evidence);
  evidence.missing_tools = observe_missing_tools(host, plan, evidence);
  observe_absences(host, plan, evidence);
  evidence.drift = observe_drift(host, evidence);
  evidence.shadows = observe_shadows(host, plan);
  if (other) {
    observe_other_machine(host, *other, evidence);
  }
  return evidence;
}

Evidence with_probe_report(Host& host, Evidence evidence, const ProbeReport& report)
{
  evidence.machine = with_probe(host, std::move(evidence.machine), report);
  evidence.probe_results = report.results;
  observe_for_devices(host, evidence);
  return evidence;
}

Evidence with_all_imports(Host& host, Evidence evidence, const Plan& plan)
{
  set_reach(host, plan, Depth::installed, evidence);
  evidence.has_all_imports = true;
  return evidence;
}

Evidence with_tried_imports(Evidence evidence, TriedImports tried)
{
  evidence.tried = std::move(tried);
  return evidence;
}

Evidence with_driver(Evidence evidence, Driver driver, std::string caveat)
{
  evidence.machine.driver = std::move(driver);
  evidence.assumptions.push_back(std::move(caveat));
  return evidence;
}

} // namespace cuenv
