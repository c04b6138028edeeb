#include "simulate/reach.hpp"

namespace cuenv {
namespace {

// A Reach in the making, which holds each module once.
class ReachBuilder {
public:
  bool has(std::string_view module) const { return m_names.contains(module); }
  const Reach& reach() const { return m_reach; }
  const Strings& modules() const { return m_reach.modules; }

  void add(const std::string& module)
  {
    if (m_names.insert(module).second) {
      m_reach.modules.push_back(module);
    }
  }

  // The order of top-level imports is kept, since the first framework leads.
  void add(const Imports& imports)
  {
    for (const std::string& module : imports.modules) {
      if (imports.certain.contains(module)) {
        add(module);
      }
    }
    for (const std::string& module : imports.certain) {
      add(module);
    }
    for (const std::string& note : imports.unverified) {
      append_unique(m_reach.unverified, note);
    }
  }

private:
  Names m_names;
  Reach m_reach;
};

// What the script's commands import in the Python that is judged.
void add_imports_of_script(Host& host, const JobScript& script, JobScript::Certainty least,
                           const Python& judged, ReachBuilder& reached)
{
  for (const auto& [command, certainty] : script.pythons) {
    if (certainty < least) {
      continue;
    }
    const Invocation invocation = Invocation::parse(command.arguments);
    const Python python =
        Python::at(host, command.executable, invocation, command.environment, command.directory);
    if (host.is_same_file(python.prefix, judged.prefix)) {
      reached.add(imports_of(host, invocation, python, command.environment, command.directory,
                             Depth::installed));
    }
  }
}

// The one framework that an environment is for, beside any CPU builds; null if there is no such
// one.
const Framework* sole_framework(std::span<const Framework> frameworks)
{
  if (std::ranges::count_if(frameworks, &Framework::is_gpu_build) == 1) {
    return find_where(frameworks, &Framework::is_gpu_build);
  }
  return frameworks.size() == 1 ? frameworks.data() : nullptr;
}

// Whether the script takes from the package any name that the row does not make an exception for.
bool takes_more_than(const Strings& exceptions, const std::string& module,
                     const ReachBuilder& reached)
{
  const std::string prefix = module + ".";
  return std::ranges::any_of(reached.modules(), [&](const std::string& name) {
    return name.starts_with(prefix)
           && !matches_any(std::string(before(after(name, prefix), ".")), exceptions);
  });
}

// What reaching a package implies, by its libraries and by the catalog. Nothing if it is not
// reached.
Strings implied_by(const GpuPackage& package, const ReachBuilder& reached)
{
  const auto is_reached = [&](const std::string& module) { return reached.has(module); };
  Strings implied;
  // A compiled module at the top of the site directory can also be imported by its own name.
  for (const NativeModule& module : package.native_modules) {
    if (is_reached(module.own_name)) {
      implied.push_back(module.package_module);
    }
  }
  if (std::ranges::any_of(package.entry.aliases, is_reached)) {
    implied.push_back(package.module());
  }
  if (std::ranges::none_of(package.modules, is_reached)) {
    return implied;
  }
  append(implied, package.linked_modules);
  implied.push_back(package.entry.built_on);
  for (const CatalogEntry::Imports& row : package.entry.imports) {
    if ((row.when_used.empty() || reached.has(row.when_used))
        && (row.except_for.empty() || takes_more_than(row.except_for, package.module(), reached))) {
      append(implied, row.modules);
    }
  }
  return implied;
}

void add_implied(Host& host, const Target& target, Depth depth, ReachBuilder& reached)
{
  for (size_t known = 0; known != reached.modules().size();) {
    known = reached.modules().size();
    for (const GpuPackage& package : target.packages) {
      for (const std::string& module : implied_by(package, reached)) {
        if (module.empty() || reached.has(module)) {
          continue;
        }
        reached.add(module);
        if (depth == Depth::installed) {
          reached.add(imports_of(host, {.code = "import " + module}, *target.python,
                                 target.environment, host.working_directory(), depth));
        }
      }
    }
  }
}

} // namespace

bool names_no_code(Host& host, const Target& target)
{
  const Invocation& call = target.invocation;
  return !target.command
         || ((target.is(Command::Kind::python) || !host.files().is_this_machines())
             && !call.script.empty()
             && !host.exists(path_join(target.command->directory, call.script)))
         || (target.is(Command::Kind::python) && !call.only_informs && call.script.empty()
             && call.module.empty() && call.code.empty());
}

Reach reach_of(Host& host, const Target& target, const Profile& profile, Depth depth)
{
  ReachBuilder reached;
  for (const std::string& name : profile.frameworks) {
    reached.add(name);
  }
  reached.add(target.imports);
  if (const Framework* sole = sole_framework(target.frameworks);
      sole && names_no_code(host, target)) {
    reached.add(sole->name);
  }
  if (depth == Depth::installed && target.command && target.python) {
    const Command& command = *target.command;
    if (command.kind == Command::Kind::python) {
      reached.add(imports_of(host, target.invocation, *target.python, target.environment,
                             command.directory, depth));
    } else if (target.script) {
      add_imports_of_script(host, *target.script, JobScript::Certainty::runs_as_it_is,
                            *target.python, reached);
    }
  }
  add_implied(host, target, depth, reached);
  Reach reach = reached.reach();
  if (depth == Depth::installed && target.script && target.python) {
    add_imports_of_script(host, *target.script, JobScript::Certainty::runs, *target.python,
                          reached);
    add_implied(host, target, depth, reached);
    reach.on_other_paths = reached.modules();
  }
  return reach;
}

const Strings& LazyReach::modules(Depth depth)
{
  const auto [known, is_new] = m_modules.try_emplace(depth);
  if (is_new) {
    known->second = reach_of(m_host, m_target, m_profile, depth).modules;
  }
  return known->second;
}

} // namespace cuenv
