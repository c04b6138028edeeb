#include "target/simulator.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "target/reach.hpp"
#include "toolchain/library_files.hpp"

#include <algorithm>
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

// The name to report when none of several was found: the soname.
const std::string& usual_name(const Strings& names)
{
  const std::string* usual = names.data();
  for (const std::string& name : names) {
    usual = version_suffix(name) && !has(name, "/") && name.size() < usual->size() ? &name : usual;
  }
  return *usual;
}

class Simulator {
public:
  Simulator(Host& host, const std::string& program, const Environment& environment,
            const LoaderOptions& options, Strings imported = {}, const Role& start = {})
      : m_host(host),
        m_environment(environment),
        m_process(host, program, environment, options),
        m_roles{start},
        m_imported(std::move(imported))
  {
  }

  void run(const std::vector<Step>& steps, Role role)
  {
    for (const Step& step : steps) {
      role.need = step.need;
      open(step, caller_for(step.caller), role);
    }
  }

  // One build that loads is enough. If none does, the nearest is left for the rules to explain.
  void load_extension(const Extension& extension, const Role& role)
  {
    const std::string* nearest = nullptr;
    size_t fewest_faults = SIZE_MAX;
    for (const std::string& build : extension.builds) {
      const Load& load = attempt(build, 0, {.now = true}, role);
      const bool counts = !lacks_unrelated_library(load);
      if (load.ok || (counts && extension.builds.size() == 1)) {
        return;
      }
      if (counts && load.unresolved.size() <= fewest_faults) {
        nearest = &build;
        fewest_faults = load.unresolved.size();
      }
      m_process.undo_last_load();
    }
    if (nearest) {
      attempt(*nearest, 0, {.now = true}, role);
    }
  }

  // What NVIDIA's libraries open by themselves, and then the driver.
  Simulation finish(std::span<const Framework* const> frameworks = {})
  {
    const bool uses_gpu = std::ranges::any_of(frameworks, &Framework::is_gpu_build)
                          || !m_process.file_of(0).section(".nvFatBinSegment").empty();
    Index driver_user = uses_gpu ? 0 : k_no_index;
    for (Index index = 0; index < m_process.objects().size(); ++index) {
      if (is_mapped(index) && is_pinned(m_process.objects()[index].soname)) {
        driver_user = driver_user == k_no_index || driver_user == 0 ? index : driver_user;
        follow_late_opens(index);
      }
    }
    if (driver_user != k_no_index) {
      for (const char* name : {"libcuda.so.1", "libcuda.so"}) {
        open({{name}, "", Need::optional, {}}, driver_user, {.need = Need::optional});
      }
    }
    return {std::move(m_process).finish(), std::move(m_roles)};
  }

private:
  bool is_mapped(const Request& request) const
  {
    return !m_process.loads()[request.load].is_undone;
  }
  bool is_mapped(Index object) const
  {
    return is_mapped(m_process.requests()[m_process.objects()[object].request]);
  }

  // A package often holds modules for libraries that need not be there, such as each FFmpeg's.
  bool lacks_unrelated_library(const Load& load)
  {
    return std::ranges::any_of(
        std::span(m_process.requests()).subspan(load.root), [](const Request& request) {
          return request.object == k_no_index && request.bad_file.empty()
                 && !is_cuda_library(request.name) && !request.name.starts_with("libc10")
                 && !request.name.starts_with("libtorch_cuda");
        });
  }

  Index caller_for(const std::string& path)
  {
    if (path.empty()) {
      return 0;
    }
    const auto file = ElfFile::open(m_host, path);
    for (Index object = 0; object < m_process.objects().size(); ++object) {
      if (is_mapped(object) && &m_process.file_of(object) == file.get()) {
        return object;
      }
    }
    return 0;
  }

  const Load& attempt(const std::string& name, Index caller, OpenMode mode, const Role& role)
  {
    m_roles.push_back(role);
    return m_process.loads()[m_process.dlopen(name, caller, mode)];
  }

  // A failure that matters is left mapped as far as it got, for the rules to explain.
  void open(const Step& step, Index caller, const Role& role)
  {
    Strings names = step.names;
    for (const auto& [variable, pattern] : step.fallbacks) {
      if (const std::string directory = m_environment.text(variable); !directory.empty()) {
        append(names, m_host.glob(directory, pattern));
      }
    }
    const std::string* culprit = nullptr;
    for (const std::string& name : names) {
      const Load& load = attempt(name, caller, step.mode, role);
      const bool is_last_chance =
          names.size() == 1 && step.rescue.empty() && step.need != Need::optional;
      if (load.ok || is_last_chance) {
        return;
      }
      const Request& root = m_process.requests()[load.root];
      culprit = !culprit && (root.object != k_no_index || !root.bad_file.empty()) ? &name : culprit;
      m_process.undo_last_load();
    }
    if (step.need != Need::optional) {
      run(step.rescue, role);
      attempt(culprit ? *culprit : usual_name(names), caller, step.mode, role);
    }
  }

  void follow_late_opens(Index index)
  {
    // The object counts for as much as the most demanding request for it.
    const auto insistence_of = [this](const Role& role) {
      return std::tuple(role.need, role.module.empty() || contains(m_imported, role.module),
                        role.cap);
    };
    Role role = m_roles[m_process.requests()[m_process.objects()[index].request].load];
    for (const Request& request : m_process.requests()) {
      if (request.object == index && is_mapped(request)
          && insistence_of(m_roles[request.load]) > insistence_of(role)) {
        role = m_roles[request.load];
      }
    }
    for (const LateOpen& late : late_opens(m_host, m_process.objects()[index].path)) {
      Role own = role;
      own.need = late.is_required ? role.need : Need::optional;
      open({late.names, "", own.need, {}}, index, own);
    }
  }

  Host& m_host;
  const Environment& m_environment;
  Process m_process;
  std::vector<Role> m_roles; // one for each load
  Strings m_imported;        // the modules that the command is known to import
};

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

// The frameworks of each process.
std::vector<std::vector<const Framework*>> group_frameworks(const Target& target)
{
  std::vector<std::vector<const Framework*>> groups(1);
  for (const std::string& module : target.imports.modules) {
    for (const Framework& framework : target.frameworks) {
      if (framework.name == module) {
        groups[0].push_back(&framework);
      }
    }
  }
  for (const Framework& framework : target.frameworks) {
    if (!contains(target.imports.modules, framework.name)) {
      (groups[0].empty() ? groups[0] : groups.emplace_back()).push_back(&framework);
    }
  }
  return groups;
}

} // namespace

std::vector<Simulation> simulate(Host& host, const Target& target, const Profile& profile,
                                 const Environment& environment,
                                 const std::vector<NativeDistribution>& distributions,
                                 const LoaderOptions& options)
{
  std::vector<Step> listed;
  if (!target.is(Command::Kind::repair)) {
    for (const std::string& name : profile.libraries) {
      listed.push_back({{name}, "", Need::required, {}});
    }
  }
  std::vector<Simulation> simulations;
  const bool is_python_idle = target.is(Command::Kind::opaque) && target.frameworks.empty();
  const bool has_python =
      target.python && !is_python_idle && can_be_simulated(host, target.python->executable);
  if (!target.is(Command::Kind::python)) {
    // Without a program to go by, any dynamic one will do to look for the profile's libraries.
    const bool stands_in =
        !has_python && !listed.empty() && (!target.command || target.is(Command::Kind::opaque));
    const std::string program = target.command ? target.command->executable : "";
    if (const bool is_sound = can_be_simulated(host, program); is_sound || stands_in) {
      Simulator simulator(host, is_sound ? program : "/bin/sh", environment, options);
      simulator.run(has_python ? std::vector<Step>() : listed, {});
      simulations.push_back(simulator.finish());
    }
  }
  if (!has_python) {
    return simulations;
  }
  for (const std::vector<const Framework*>& group : group_frameworks(target)) {
    // A Python that merely lies on PATH may never be started.
    const Role start{.cap = target.is(Command::Kind::opaque) ? Severity::warning : Severity::error};
    Simulator simulator(host, target.python->executable, environment, options,
                        reached_modules(host, target, profile, Depth::project), start);
    for (const Framework* framework : group) {
      simulator.run(framework->at_import, Role::of(*framework));
    }
    for (const Framework* framework : group) {
      Role on_use = Role::of(*framework);
      if (profile.gpu == GpuMode::off && framework->falls_back_to_cpu && !profile.pins_cuda()) {
        on_use.cap = Severity::warning; // the CPU is what was asked for
      }
      simulator.run(framework->on_use, on_use);
      for (const Extension& extension :
           extensions_of(host, *framework, distributions, environment)) {
        simulator.load_extension(extension, {.module = extension.module,
                                             .package = extension.package->name,
                                             .framework = framework->name,
                                             .is_extension = true});
      }
    }
    simulator.run(std::exchange(listed, {}), {});
    simulator.run(frontend_probes(target), {.module = "cudnn", .package = "nvidia-cudnn-frontend"});
    simulations.push_back(simulator.finish(group));
  }
  return simulations;
}

} // namespace cuenv
