#include "plan/plan.hpp"

#include "gpu/this_machine.hpp"
#include "host/process.hpp"
#include "plan/build_variables.hpp"
#include "plan/guard.hpp"
#include "plan/search_path.hpp"
#include "protocol/guard.hpp"
#include "shell/diff.hpp"
#include "simulate/simulator.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_data_flag = "--xla_gpu_cuda_data_dir=";

// The user's other flags stay as they are.
std::string with_data_directory(std::string flags, const std::string& directory)
{
  for (size_t at = 0; (at = flags.find(k_data_flag)) != std::string::npos;) {
    const size_t value = at + k_data_flag.size();
    const bool is_quoted = flags.find_first_of("'\"", value) == value;
    flags.erase(at,
                std::min(flags.find(' ', is_quoted ? flags.find(flags[value], value + 1) : value),
                         flags.size())
                    + 1 - at);
  }
  const std::string quoted =
      "\"" + replace_all(replace_all(directory, "\\", "\\\\"), "\"", "\\\"") + "\"";
  flags = trim(flags);
  return flags + (flags.empty() ? "" : " ") + std::string(k_data_flag)
         + (directory.find_first_of(" \t\n'\"") == std::string::npos ? directory : quoted);
}

void set_library_path(Host& host, Plan& plan)
{
  const Profile& profile = plan.intent.profile;
  const Selection& selection = plan.selection;
  // Without a pin of the user's, libraries that the toolchain lacks may still come from the path.
  const bool drops_cuda =
      plan.view
      && (profile.pins_cuda() || selection.toolchain->lacks(host, selection.pin.needed).empty());
  Strings entries = library_path_for(host, profile, plan.environment,
                                     drops_cuda ? CudaEntries::dropped : CudaEntries::kept);
  if (plan.view) {
    entries.insert(entries.begin(), plan.view->libraries);
  }
  if (const std::string path = join(entries, ":");
      path != plan.environment.text("LD_LIBRARY_PATH")) {
    plan.environment.set("LD_LIBRARY_PATH", path.empty() ? std::nullopt : std::optional(path));
  }
}

// The variables by which compilers and XLA find the toolkit.
void point_at_view(Host& host, const Profile& profile, const View& view, Environment& environment)
{
  if (!view.programs.empty() && profile.compiler) {
    environment.prepend_to_path(view.programs); // a conda prefix may have an nvcc of its own
  } else if (!view.programs.empty()) {
    // The profile's Python stays in front.
    if (const std::string path = environment.text("PATH");
        !profile.python.empty() && has(path, ":")) {
      environment.set("PATH", std::string(after(path, ":")));
    }
    environment.prepend_to_path(view.programs);
    prepend_python(host, environment, profile);
  }
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}) {
    if (!profile.env.contains(name)) {
      environment.set(name, view.cuda_home);
    }
  }
  const std::string flags = environment.text("XLA_FLAGS");
  if (!profile.env.contains("XLA_FLAGS") || !has(flags, k_data_flag)) {
    environment.set("XLA_FLAGS", with_data_directory(flags, view.cuda_home));
  }
}

void isolate(Host& host, Plan& plan)
{
  const Target& target = plan.intent.target;
  add_guard(host, plan.environment);
  plan.environment.set(guard::k_view_variable, plan.view->libraries);
  LoaderOptions options = loader_options_in(host, plan.environment);
  options.checks_symbols = false;
  plan.static_tls =
      reserve_static_tls(plan.environment, simulate(host, target, plan.intent.profile,
                                                    target.environment.rebased_on(plan.environment),
                                                    Coverage::frameworks, options));
}

// A package that links its kernels' launchers with -lcuda needs a libcuda.so, which many containers
// and some distributions do not have beside their libcuda.so.1.
void offer_driver_link(Host& host, Plan& plan)
{
  for (const GpuPackage& package : plan.intent.target.packages) {
    for (const CatalogEntry::Tool& tool : package.entry.tools) {
      if (tool.kind != CatalogEntry::Tool::Kind::driver_link || tool.variable.empty()
          || !plan.environment.text(tool.variable).empty()) {
        continue;
      }
      if (const Driver driver = look_for_driver(host, plan.environment);
          lacks_link_name(host, driver, plan.environment)) {
        plan.environment.set(tool.variable, links_to_driver(host, driver.path));
      }
    }
  }
}

void apply_profile(Host& host, Plan& plan)
{
  const Profile& profile = plan.intent.profile;
  if (plan.selection.toolchain) {
    plan.view = View::of(host, *plan.selection.toolchain);
  }
  set_library_path(host, plan);
  plan.environment.set("CUENV_PROFILE", profile.name);
  if (plan.view) {
    point_at_view(host, profile, *plan.view, plan.environment);
    if (profile.isolation == Isolation::strict) {
      isolate(host, plan);
    }
  }
  set_build_variables(host, plan);
  if (!plan.intent.machine) {
    offer_driver_link(host, plan);
  }
  record_changes(host, plan.intent.inherited, profile.env, plan.environment);
}

void find_tool(Host& host, Plan& plan)
{
  const Strings& command = plan.intent.tool_command;
  // For a tool that is not found, the missing toolchain or compiler is the better answer.
  const bool is_explained =
      plan.selection.shortfall || (plan.intent.build && plan.selection.toolchain);
  if (!is_explained || !find_program(host, command[0], plan.environment).empty()) {
    plan.intent.target = find_target(host, command, plan.environment, Command::Libraries::refused);
  }
}

} // namespace

Plan prepare(Host& host, Intent intent, Selection selection)
{
  Plan plan{.intent = std::move(intent), .selection = std::move(selection)};
  plan.environment = plan.intent.environment;
  if (!plan.intent.is_ambient) {
    apply_profile(host, plan);
  }
  if (!plan.intent.tool_command.empty()) {
    find_tool(host, plan);
  }
  plan.job_environment = plan.intent.target.environment.rebased_on(plan.environment);
  plan.driver_variables = DriverVariables::of(plan.intent);
  plan.job_environment.apply(plan.driver_variables.changes);
  return plan;
}

} // namespace cuenv
