#include "simulate/simulator.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "simulate/process_builder.hpp"
#include "simulate/reach.hpp"

#include <utility>

namespace cuenv {
namespace {

bool can_be_simulated(Host& host, const std::string& program)
{
  const auto file = ElfFile::open(host, program);
  if (!file->is_sound() || !file->is_dynamic) {
    return false;
  }
  if (file->interpreter.empty()) {
    return !file->is_program && file->machine == host_machine();
  }
  return host.exists(file->interpreter) ? LoaderSystem::of(host, file->interpreter).is_glibc
                                        : file->machine == host_machine();
}

// cudnn-frontend tries the runtime of each major, and gives up if two of them open.
std::vector<Step> frontend_probes(const Target& target)
{
  std::vector<Step> steps;
  if (target.python && target.python->distribution("nvidia-cudnn-frontend")) {
    for (int major = 12; major <= releases().back().cuda[0]; ++major) {
      steps.push_back({{soname_in("libcudart", {major})}, "", Need::optional, {}});
    }
  }
  return steps;
}

// What one Python process loads.
struct Group {
  std::vector<const Framework*> frameworks;
  std::vector<const GpuPackage*> packages;
};

bool is_imported(const GpuPackage& package, const Target& target, const Strings& reached)
{
  return std::ranges::any_of(package.modules, [&](const std::string& module) {
    return contains(reached, module) || contains(target.imports.modules, module);
  });
}

// The packages whose loads are simulated, with those that the job imports first.
std::vector<const GpuPackage*> packages_in_order(const Target& target, const Strings& reached,
                                                 Coverage coverage)
{
  std::vector<const GpuPackage*> packages;
  std::vector<const GpuPackage*> not_imported;
  for (const GpuPackage& package : target.packages) {
    if (coverage == Coverage::all_packages && package.loads_libraries()) {
      (is_imported(package, target, reached) ? packages : not_imported).push_back(&package);
    }
  }
  append(packages, not_imported);
  return packages;
}

// Null if the package belongs with none of them.
Group* group_for(const GpuPackage& package, bool is_imported, std::vector<Group>& groups)
{
  for (Group& group : groups) {
    if (find_by(group.frameworks, &Framework::name, package.framework)) {
      return &group;
    }
  }
  if (is_imported || !package.cuda) {
    return groups.data();
  }
  const auto has_its_cuda = [&](const auto* other) { return other->cuda[0] == package.cuda[0]; };
  return find_where(groups, [&](const Group& group) {
    return group.frameworks.empty()
               ? group.packages.empty() || std::ranges::any_of(group.packages, has_its_cuda)
               : std::ranges::any_of(group.frameworks, has_its_cuda);
  });
}

std::vector<Group> groups_of(const Target& target, const Strings& reached, Coverage coverage)
{
  std::vector<Group> groups(1);
  for (const std::string& module : target.imports.modules) {
    if (const Framework* framework = find_by(target.frameworks, &Framework::name, module)) {
      groups[0].frameworks.push_back(framework);
    }
  }
  const std::vector<const GpuPackage*> packages = packages_in_order(target, reached, coverage);
  const auto imports = [&](const GpuPackage* package) {
    return is_imported(*package, target, reached);
  };
  // A package that is imported with no framework does not get the use of one's libraries.
  const bool stands_alone = std::ranges::any_of(packages, [&](const GpuPackage* package) {
    return imports(package) && package->framework.empty();
  });
  for (const Framework& framework : target.frameworks) {
    if (!contains(target.imports.modules, framework.name)) {
      const bool is_first =
          groups[0].frameworks.empty() && (contains(reached, framework.name) || !stands_alone);
      (is_first ? groups[0] : groups.emplace_back()).frameworks.push_back(&framework);
    }
  }
  for (const GpuPackage* package : packages) {
    Group* group = group_for(*package, imports(package), groups);
    (group ? *group : groups.emplace_back()).packages.push_back(package);
  }
  return groups;
}

void load_frameworks(ProcessBuilder& process, const Group& group, const Profile& profile)
{
  for (const Framework* framework : group.frameworks) {
    process.run(framework->at_import, Role::of(*framework));
  }
  for (const Framework* framework : group.frameworks) {
    Role on_use = Role::of(*framework);
    if (profile.gpu == GpuMode::off && framework->falls_back_to_cpu && !profile.pins_cuda()) {
      on_use.cap = Severity::warning; // the CPU is what was asked for
    }
    process.run(framework->on_use, on_use);
  }
}

void load_packages(ProcessBuilder& process, const Group& group, const Target& target,
                   const Providers& providers)
{
  for (const GpuPackage* package : group.packages) {
    const Role role = Role::of(*package, target.frameworks);
    process.run(package->opens, role);
    process.load_modules(*package, role, providers);
  }
}

} // namespace

std::vector<Simulation> simulate(Host& host, const Target& target, const Profile& profile,
                                 const Environment& environment, Coverage coverage,
                                 const LoaderOptions& options)
{
  std::vector<Step> listed;
  if (!target.is(Command::Kind::package_manager)) {
    for (const std::string& name : profile.libraries) {
      listed.push_back({{name}, "", Need::required, {}});
    }
  }
  const Need need_for_plugins = profile.gpu == GpuMode::off ? Need::optional : Need::required;
  LazyReach reach(host, target, profile);
  std::vector<Simulation> simulations;
  const bool is_python_idle =
      target.is(Command::Kind::opaque) && target.frameworks.empty() && target.packages.empty();
  const bool has_python =
      target.python && !is_python_idle && can_be_simulated(host, target.python->executable);
  if (!target.is(Command::Kind::python)) {
    // Without a program to go by, any dynamic one will do to look for the profile's libraries.
    const bool stands_in =
        !has_python && !listed.empty() && (!target.command || target.is(Command::Kind::opaque));
    const std::string program = target.command ? target.command->executable : "";
    if (const bool is_sound = can_be_simulated(host, program); is_sound || stands_in) {
      ProcessBuilder process(host, is_sound ? program : "/bin/sh", environment, options, reach);
      process.run(has_python ? std::vector<Step>() : listed, {});
      process.open_plugins(need_for_plugins);
      simulations.push_back(std::move(process).finish(false));
    }
  }
  if (!has_python) {
    return simulations;
  }
  const Providers providers(*target.python, target.distributions);
  const std::vector<Group> groups = groups_of(target, reach.modules(Depth::project), coverage);
  for (const Group& group : groups) {
    // A Python that merely lies on PATH may never be started.
    const Role start{.cap = target.is(Command::Kind::opaque) ? Severity::warning : Severity::error};
    ProcessBuilder process(host, target.python->executable, environment, options, reach, start);
    const auto load_plain_modules = [&](bool before_gpu) {
      for (const PlainModule& module : target.plain_modules) {
        if (coverage == Coverage::all_packages && &group == groups.data()
            && module.comes_before_gpu == before_gpu) {
          process.load_plain_module(module, target, providers);
        }
      }
    };
    load_plain_modules(/*before_gpu=*/true);
    load_frameworks(process, group, profile);
    load_packages(process, group, target, providers);
    load_plain_modules(/*before_gpu=*/false);
    process.run(std::exchange(listed, {}), {});
    process.run(frontend_probes(target), {.module = "cudnn", .package = "nvidia-cudnn-frontend"});
    process.open_plugins(need_for_plugins);
    simulations.push_back(
        std::move(process).finish(std::ranges::any_of(group.frameworks, &Framework::is_gpu_build)));
  }
  return simulations;
}

} // namespace cuenv
