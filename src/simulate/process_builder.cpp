#include "simulate/process_builder.hpp"

#include "catalog/libraries.hpp"
#include "toolchain/library_files.hpp"

namespace cuenv {
namespace {

// The name to report when none of several was found: the soname.
const std::string& usual_name(const Strings& names)
{
  const std::string* usual = names.data();
  for (const std::string& name : names) {
    usual = version_suffix(name) && !has(name, "/") && name.size() < usual->size() ? &name : usual;
  }
  return *usual;
}

// The files of a package that differ from its first only in a number, as libcodec6.so does from
// libcodec7.so.
Strings numbered_builds(const GpuPackage& package)
{
  const auto without_numbers = [](const std::string& path) {
    return join(words(path, "0123456789"), "");
  };
  Strings builds;
  for (const NativeModule& module : package.native_modules) {
    for (const std::string& path : module.is_optional ? Strings() : module.builds) {
      if (builds.empty() || without_numbers(path) == without_numbers(builds[0])) {
        builds.push_back(path);
      }
    }
  }
  return builds;
}

// On a machine with no driver, a module's other symbols can still be held against its libraries.
LoaderOptions with_driver_symbols_known(LoaderOptions options)
{
  options.may_supply = [](std::string_view library, std::string_view symbol) {
    return kind_of(library) != LibraryKind::driver || symbol.starts_with("cu")
           || lowercase(symbol.substr(0, 2)) == "nv";
  };
  return options;
}

} // namespace

ProcessBuilder::ProcessBuilder(Host& host, const std::string& program,
                               const Environment& environment, const LoaderOptions& options,
                               LazyReach& reach, const Role& start)
    : m_host(host),
      m_environment(environment),
      m_process(host, program, environment, with_driver_symbols_known(options)),
      m_roles{start},
      m_reach(reach)
{
}

void ProcessBuilder::run(const std::vector<Step>& steps, Role role)
{
  for (const Step& step : steps) {
    role.need = step.need;
    open(step, caller_for(step.caller), role);
  }
}

void ProcessBuilder::load_modules(const GpuPackage& package, Role role, const Providers& providers)
{
  bool has_any = false;
  for (const NativeModule& module : package.native_modules) {
    role.module = module.package_module;
    has_any = load_module(module, package, role, providers) || has_any;
  }
  // A package that has nothing but builds for each release of some other software needs one of
  // them.
  const Strings builds = has_any ? Strings() : numbered_builds(package);
  if (builds.size() > 1 && contains(m_reach.modules(Depth::installed), role.module)) {
    role.is_at_import = true;
    role.builds = builds.size();
    attempt(builds.back(), 0, {.now = true}, role);
  }
}

void ProcessBuilder::load_plain_module(const PlainModule& module, const Target& target,
                                       const Providers& providers)
{
  const Role role{.module = module.top,
                  .package = module.package.name,
                  .is_extension = true,
                  .is_at_import = true};
  const Index start = m_roles.size();
  retry_with_providers(attempt(module.path, 0, {.now = true}, role),
                       {module.package, role, providers});
  const Load& load = m_process.loads().back();
  if (load.ok) {
    return;
  }
  const bool lacks_library = faults_of(load).first > 0;
  if (!is_sure_to_load(m_host, *target.python, target.imports, module.path)) {
    give_up_since(start);
  } else if (module.follows_unknown && !lacks_library) {
    m_roles.back().cap = Severity::warning;
  }
}

// The files that were loaded for the sake of a failed one stay mapped, but nothing needs them.
void ProcessBuilder::give_up_since(Index start)
{
  m_process.undo_last_load();
  for (Role& role : std::span(m_roles).subspan(start)) {
    role.need = Need::optional;
    role.cap = Severity::note;
  }
}

// One build that loads is enough. If none does, the nearest is left for the rules to explain.
// Returns whether the process is left with one.
bool ProcessBuilder::load_module(const NativeModule& module, const GpuPackage& package,
                                 const Role& role, const Providers& providers)
{
  const auto is_imported = [&](Depth depth) {
    return !module.own_name.empty() && contains(m_reach.modules(depth), module.own_name);
  };
  if (module.is_optional && !is_imported(Depth::project)) {
    return false;
  }
  const Importer importer{package.package, role, providers};
  const bool lacks_requirement =
      std::ranges::any_of(package.unmet_requirements,
                          [](const UnmetRequirement& unmet) { return unmet.installed.empty(); });
  const std::string* nearest = nullptr;
  std::pair<size_t, size_t> fewest_faults(SIZE_MAX, SIZE_MAX);
  for (const std::string& build : module.builds) {
    const Load& first = attempt(build, 0, {.now = true}, role);
    if (lacks_requirement || !lacks_unrelated_library(first, importer)
        || is_imported(Depth::installed)) {
      retry_with_providers(first, importer);
      const Load& load = m_process.loads().back();
      if (load.ok || module.builds.size() == 1) {
        return true;
      }
      if (const auto faults = faults_of(load); faults <= fewest_faults) {
        nearest = &build;
        fewest_faults = faults;
      }
    }
    m_process.undo_last_load();
  }
  if (nearest) {
    attempt(*nearest, 0, {.now = true}, role);
  }
  return nearest != nullptr;
}

void ProcessBuilder::open_plugins(Need need)
{
  const std::string program_directory = dir_name(m_process.objects()[0].real_path);
  for (const CatalogEntry& entry : package_catalog(m_host)) {
    for (const CatalogEntry::Plugins& plugins : entry.plugins) {
      for (Index index = 0; index < m_process.objects().size(); ++index) {
        const Object opener = m_process.objects()[index];
        if (!is_mapped(index) || library_stem(opener.path) != plugins.opener) {
          continue;
        }
        Strings files = m_host.glob(program_directory, plugins.files);
        append(files, m_host.glob(dir_name(opener.real_path), plugins.files));
        Role role = m_roles[m_process.requests()[opener.request].load];
        role.need = need;
        if (!files.empty()) {
          open({files, "", need}, index, role);
        }
      }
    }
  }
}

Simulation ProcessBuilder::finish(bool uses_gpu) &&
{
  pass_on_failures();
  const bool has_kernels = !m_process.file_of(0).section(".nvFatBinSegment").empty();
  Index driver_user = uses_gpu || has_kernels ? 0 : k_no_index;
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

bool ProcessBuilder::is_mapped(const Request& request) const
{
  return !m_process.loads()[request.load].is_undone;
}

bool ProcessBuilder::is_mapped(Index object) const
{
  return is_mapped(m_process.requests()[m_process.objects()[object].request]);
}

// Of the latest load, less its first.
std::span<const Request> ProcessBuilder::requests_of(const Load& load) const
{
  return std::span(m_process.requests()).subspan(load.root + 1);
}

Index ProcessBuilder::caller_for(const std::string& path)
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

const Load& ProcessBuilder::attempt(const std::string& name, Index caller, OpenMode mode,
                                    const Role& role)
{
  m_roles.push_back(role);
  return m_process.loads()[m_process.dlopen(name, caller, mode)];
}

void ProcessBuilder::open(const Step& step, Index caller, const Role& role)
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
    culprit = !culprit && !root.is_unanswered() ? &name : culprit;
    m_process.undo_last_load();
  }
  if (step.need != Need::optional) {
    run(step.rescue, role);
    attempt(culprit ? *culprit : usual_name(names), caller, step.mode, role);
  }
}

// An object counts for as much as the most demanding request for it.
Role ProcessBuilder::strongest_role_for(Index index)
{
  const auto insistence_of = [this](const Role& role) {
    return std::tuple(role.need,
                      role.module.empty() || contains(m_reach.modules(Depth::project), role.module),
                      role.cap);
  };
  Role role = m_roles[m_process.requests()[m_process.objects()[index].request].load];
  for (const Request& request : m_process.requests()) {
    if (request.object == index && is_mapped(request)
        && insistence_of(m_roles[request.load]) > insistence_of(role)) {
      role = m_roles[request.load];
    }
  }
  return role;
}

// A load that fails is kept for the rules to explain, so a later one finds its file loaded. In a
// real process that later one would fail too.
void ProcessBuilder::pass_on_failures()
{
  for (Index index = m_process.loads().size(); index-- > 1;) {
    const Load& load = m_process.loads()[index];
    const Index object = m_process.requests()[load.root].object;
    if (!load.ok && !load.is_undone && object != k_no_index
        && m_roles[index].need == Need::wanted) {
      m_roles[index] = strongest_role_for(object);
    }
  }
}

void ProcessBuilder::follow_late_opens(Index index)
{
  const Role role = strongest_role_for(index);
  const std::string path = m_process.objects()[index].path;
  for (const LateOpen& late : late_opens(m_host, path)) {
    // A renamed NVRTC finds the renamed built-ins by their symbols, where its package links to
    // both.
    const auto is_its_copy = [&](const Object& other) {
      return is_private_copy(other.path) && dir_name(other.path) == dir_name(path)
             && library_stem(other.path) == library_stem(late.names[0]);
    };
    if (is_private_copy(path) && std::ranges::any_of(m_process.objects(), is_its_copy)) {
      continue;
    }
    Role own = role;
    own.need = late.is_required ? role.need : Need::optional;
    open({late.names, "", own.need, {}}, index, own);
  }
}

std::optional<Providers::Provider> ProcessBuilder::provider_for(const Request& request,
                                                                const Importer& importer)
{
  return importer.providers.find(m_host, importer.package,
                                 m_process.objects()[request.requester].path, request.name);
}

// A package often holds modules for libraries that need not be there, such as each FFmpeg's.
bool ProcessBuilder::lacks_unrelated_library(const Load& load, const Importer& importer)
{
  return std::ranges::any_of(requests_of(load), [&](const Request& request) {
    return request.is_unanswered() && !is_cuda_library(request.name)
           && framework_of_library(m_host, request.name).empty()
           && !provider_for(request, importer);
  });
}

// A package that links to another's library has Python code that loads that first. So a name that
// the loader would miss, or would take from the system, goes to the package that records it.
void ProcessBuilder::retry_with_providers(const Load& first, const Importer& importer)
{
  std::vector<Providers::Provider> wanted;
  for (const Request& request : requests_of(first)) {
    const bool is_from_system =
        !request.is_reused && (request.via == Via::cache || request.via == Via::default_directory);
    if (!request.is_unanswered() && !is_from_system) {
      continue;
    }
    if (const auto provider = provider_for(request, importer);
        provider && m_host.exists(provider->path()) && !m_preloaded.contains(provider->library)) {
      wanted.push_back(*provider);
    }
  }
  if (wanted.empty()) {
    return;
  }
  const std::string path = m_process.requests()[first.root].name;
  m_process.undo_last_load();
  for (const Providers::Provider& provider : wanted) {
    if (m_preloaded.insert(provider.library).second) {
      retry_with_providers(attempt(provider.path(), 0, {.now = true}, importer.role), importer);
    }
  }
  attempt(path, 0, {.now = true}, importer.role);
}

// The libraries that are missing, but for the driver's, and then the symbols.
std::pair<size_t, size_t> ProcessBuilder::faults_of(const Load& load) const
{
  const auto is_fault = [](const Request& request) {
    return request.object == k_no_index && kind_of(request.name) != LibraryKind::driver;
  };
  return {std::ranges::count_if(std::span(m_process.requests()).subspan(load.root), is_fault),
          load.unresolved.size()};
}

} // namespace cuenv
