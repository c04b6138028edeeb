#include "fix/context.hpp"

#include "catalog/builds.hpp"
#include "catalog/releases.hpp"
#include "gpu/this_machine.hpp"
#include "host/directories.hpp"
#include "host/process.hpp"
#include "install/installers.hpp"
#include "install/mirrors.hpp"
#include "install/project_requirements.hpp"
#include "python/own_builds.hpp"

namespace cuenv {
namespace {

using Kind = PackageTool::Kind;

// Without a pin, what is needed follows from the command, and `install` has to be told of it where
// the project's Python alone would not show that.
Strings install_arguments_for(Host& host, const Intent& intent, const Evidence& evidence)
{
  Strings arguments;
  if (!evidence.is_ambient && (evidence.profile.name != "auto" || intent.project)) {
    arguments.push_back(evidence.profile.name);
  }
  for (const std::string& machine : intent.machine_arguments) {
    append(arguments, {"--for", machine});
  }
  const std::optional<Command>& command = intent.target.command;
  const std::string& leader = evidence.selection.pin.leader;
  if (!command || evidence.build || evidence.profile.pins_cuda() || evidence.lock.entry) {
    return arguments;
  }
  if (command->kind == Command::Kind::native) {
    append(arguments, {"--", command->executable});
  } else if (const std::optional<Python>& python = evidence.python;
             python && is_word(leader, "._")
             && (evidence.frameworks.size() != 1 || evidence.frameworks[0].name != leader
                 || host.absolute_path(project_python(host, intent)) != python->executable)) {
    append(arguments, {"--", python->executable, "-c", "import " + leader});
  }
  return arguments;
}

Origin origin_of(Host& host, const Package& package)
{
  return {installer_of(host, package), own_source_of(host, package)};
}

void add_installers(Host& host, const Intent& intent, FixContext& context)
{
  const Evidence& evidence = context.evidence;
  context.install_arguments = install_arguments_for(host, intent, evidence);
  if (!evidence.python) {
    return;
  }
  const Python& python = *evidence.python;
  for (const Kind kind : {Kind::pip, Kind::uv}) {
    context.wheel_tools[kind] = wheel_tool_for(host, intent.inherited, python, kind);
  }
  for (const GpuPackage& each : intent.target.packages) {
    context.origins[each.package.name] = origin_of(host, each.package);
  }
  context.project = managed_project_of(host, intent.inherited, python.prefix);
}

// Those of the Python, of the program and of the toolchain.
Strings conda_prefixes(Host& host, const Evidence& evidence)
{
  Strings places{evidence.python ? evidence.python->prefix : "",
                 evidence.is(Command::Kind::native) ? evidence.command->executable : "",
                 evidence.profile.cuda_root, evidence.profile.cudnn_root};
  if (const Toolchain* toolchain = evidence.toolchain();
      toolchain && toolchain->cuda.source != Source::store) {
    places.push_back(toolchain->cuda.root);
  }
  Strings prefixes;
  for (const std::string& place : places) {
    append_unique(prefixes, conda_prefix_of(host, place));
  }
  std::erase(prefixes, "");
  return prefixes;
}

CondaEnvironment conda_at(Host& host, const Intent& intent, const Evidence& evidence,
                          const std::string& prefix)
{
  const Environment& environment = intent.inherited;
  CondaEnvironment conda{.records = CondaPrefix::at(host, prefix),
                         .project = managed_project_of(host, environment, prefix),
                         .is_pythons =
                             evidence.python && host.is_same_file(evidence.python->prefix, prefix)};
  const std::string program = find_conda(host, environment, prefix);
  const std::string name = program.empty() ? "conda" : base_name(program);
  // conda offers no build for CUDA where it sees no driver, and would take those out.
  const Machine machine = read_machine(host);
  const bool lacks_driver =
      !machine.kernel_module && !machine.is_wsl && !environment.get("CONDA_OVERRIDE_CUDA");
  const std::string assumed =
      conda.records.cuda.empty() ? releases().back().cuda.text() : conda.records.cuda;
  conda.tool = {.kind = Kind::conda,
                .program = {find_program(host, name, environment) == program ? name : program},
                .prefix = conda.records.prefix,
                .channels = conda.records.channels,
                .assumed_cuda = lacks_driver ? assumed : "",
                .spare_cache =
                    cache_home(host).empty() ? "" : cache_home(host) + "/cuenv/conda-packages",
                .cannot_reinstall = has(name, "mamba")};
  return conda;
}

std::vector<CudaAtHand> cudas_at_hand(Host& host, const Selection& selection)
{
  std::vector<CudaAtHand> found;
  const std::vector<const Installation*> all = Discovery(host, selection.places).all();
  for (const Installation* cuda : all) {
    if (cuda->product != Installation::Product::cuda) {
      continue;
    }
    const auto* beside = find_where(all, [&](const Installation* other) {
      return other->product == Installation::Product::cudnn && other->root == cuda->root;
    });
    found.push_back({cuda->version, beside ? (*beside)->version : Version()});
  }
  return found;
}

std::string torch_index_for(Host& host, const Intent& intent, const Python& python)
{
  const std::string mirror = intent.inherited.text("CUENV_TORCH_INDEX");
  if (intent.source == "pypi"
      || (mirror.empty() && mirrors_of_pip(host, intent.inherited, python.prefix).has_no_index)) {
    return {};
  }
  const std::string address = mirror.empty() ? torch_index_address() : mirror;
  if (address.find_first_of("/.") == 0 || host.is_directory(address)) {
    return "file://" + host.absolute_path(address);
  }
  return (has(address, "://") ? "" : "https://")
         + address.substr(0, address.find_last_not_of('/') + 1);
}

} // namespace

FixContext FixContext::whole(Host& host, const Intent& intent, const Selection& selection,
                             const Evidence& evidence)
{
  FixContext context{evidence};
  add_installers(host, intent, context);
  context.is_whole = true;
  context.processor = after(platform_name(), "-");
  context.catalog = package_catalog(host);
  context.cudas = cudas_at_hand(host, selection);
  for (const std::string& prefix : conda_prefixes(host, evidence)) {
    context.condas.push_back(conda_at(host, intent, evidence, prefix));
  }
  if (!evidence.python) {
    return context;
  }
  const Python& python = *evidence.python;
  for (const Package& package : python.distributions) {
    // conda's builds keep the requirements of the wheels, which then do not hold.
    if (context.origins.try_emplace(package.name, origin_of(host, package)).first->second.installer
        != "conda") {
      append(context.requirements, dependencies_of(host, python, package, Extent::own));
    }
  }
  context.project_requirements = cuenv::project_requirements(
      host, intent.project ? intent.project->directory : host.working_directory());
  context.torch_index = torch_index_for(host, intent, python);
  context.is_environment =
      python.prefix != python.base_prefix
      || (host.exists(python.prefix + "/conda-meta") && !host.exists(python.prefix + "/condabin"));
  return context;
}

FixContext FixContext::gather(Host& host, const Intent& intent, const Selection& selection,
                              const Evidence& evidence, const Faults& faults)
{
  if (std::ranges::any_of(faults, &Fault::is_to_be_mended)) {
    return whole(host, intent, selection, evidence);
  }
  FixContext context{evidence};
  const auto has_fix = [](const Fault& fault) {
    return !std::holds_alternative<std::monostate>(fault.detail)
           || fault.cause.kind == Cause::Kind::requirements;
  };
  if (std::ranges::any_of(faults, has_fix)) {
    add_installers(host, intent, context);
  }
  return context;
}

} // namespace cuenv
