#include "trial/wanted.hpp"

#include "python/requirements.hpp"
#include "simulate/reach.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr size_t k_most_imports = 5000;

// One start of Python by the job.
struct PythonCall {
  Invocation invocation;
  Python python;
  Environment environment; // as it is read
  std::string directory;
  bool is_sure = true; // it runs, and in that environment
};

std::vector<PythonCall> calls_of(Host& host, const Target& target)
{
  if (target.is(Command::Kind::python)) {
    return {{target.invocation, *target.python, target.environment, target.command->directory}};
  }
  std::vector<PythonCall> calls;
  for (const auto& [command, certainty] :
       target.script ? target.script->pythons : std::vector<JobScript::Job>()) {
    const Invocation invocation = Invocation::parse(command.arguments);
    Python python =
        Python::at(host, command.executable, invocation, command.environment, command.directory);
    if (host.is_same_file(python.prefix, target.python->prefix)) {
      calls.push_back({invocation, std::move(python), command.environment, command.directory,
                       certainty == JobScript::Certainty::runs_as_it_is});
    }
  }
  return calls;
}

enum class Source { absent, own, standard_library, installed };

Source source_of(Host& host, const PythonCall& call, const std::string& top)
{
  const Python& python = call.python;
  Source source = Source::absent;
  for (const std::string& place : python.places_of(top)) {
    const bool is_module = host.is_file(place + "/__init__.py") || host.is_file(place + ".py")
                           || !python.extension(host, dir_name(place), base_name(place)).empty();
    if (is_module || (host.is_directory(place) && source != Source::installed)) {
      source = is_own_code(host, python, call.directory, place) ? Source::own : Source::installed;
    }
    if (is_module) {
      return source;
    }
  }
  return python.has_standard_module(host, top) ? Source::standard_library : source;
}

// Nothing for an import that is not to be tried.
std::optional<Need> need_for(const OuterImport& import, Source source, bool may_find_others)
{
  const bool is_certain = import.entry >= EntryKind::imported;
  if (source == Source::own || has(import.module, "__main__")
      || (source != Source::installed && !is_certain)) {
    return std::nullopt;
  }
  if (import.entry == EntryKind::guarded) {
    return Need::optional;
  }
  return import.entry == EntryKind::perhaps_imported
                 || (source == Source::absent && may_find_others)
             ? Need::wanted
             : Need::required;
}

class ImportList {
public:
  explicit ImportList(JobImports& job) : m_job(job) {}

  void add_call(Host& host, const PythonCall& call)
  {
    const Imports imports = imports_of(host, call.invocation, call.python, call.environment,
                                       call.directory, Depth::own_code);
    const bool may_find_others = may_change_search_path(call.invocation, imports);
    std::map<std::string, Source> sources;
    for (const OuterImport& import : imports.outer) {
      const auto [source, is_new] = sources.try_emplace(import.top());
      if (is_new) {
        source->second = source_of(host, call, import.top());
      }
      append(m_settings, import.settings);
      if (const std::optional<Need> need = need_for(import, source->second, may_find_others)) {
        add({import, call.is_sure ? *need : std::min(*need, Need::wanted)});
      }
    }
  }

private:
  void add(WantedImport import)
  {
    std::vector<WantedImport>& imports = m_job.imports;
    if (const auto known = m_places.find(import.text()); known != m_places.end()) {
      imports[known->second].need = std::max(imports[known->second].need, import.need);
    } else if (imports.size() == k_most_imports) {
      append_unique(m_job.unverified, sformat("only {} imports were tried", k_most_imports));
    } else {
      m_places[import.text()] = imports.size();
      import.settings = std::exchange(m_settings, {});
      imports.push_back(std::move(import));
    }
  }

  JobImports& m_job;
  std::map<std::string, size_t> m_places; // of each statement among the imports
  std::vector<VariableSetting> m_settings;
};

void keep_own_code_out(Host& host, const PythonCall& call, ChildPython& child)
{
  const auto is_own = [&](const std::string& path) {
    return is_own_code(host, call.python, call.directory, path);
  };
  for (const std::string& entry : filtered(call.python.path, is_own)) {
    append_unique(child.own_entries, host.real_path(entry));
  }
  for (const auto& [name, path] : call.python.editable) {
    if (is_own(path)) {
      child.own_modules[name] = path;
    }
  }
  // Python would run a sitecustomize.py from there before anything could stop it.
  const Strings entries =
      filtered(split(child.environment.text("PYTHONPATH"), ":"),
               [&](const std::string& entry) { return !is_own(path_join(call.directory, entry)); });
  child.environment.set("PYTHONPATH", join(entries, ":"));
}

void start_as(const PythonCall& call, const Plan& plan, ChildPython& child)
{
  const Invocation& invocation = call.invocation;
  for (const auto& [is_given, option] : {std::pair(invocation.ignores_environment, "-E"),
                                         {invocation.skips_user_site, "-s"},
                                         {invocation.skips_site, "-S"}}) {
    append(child.command, is_given ? Strings{option} : Strings());
  }
  child.script = invocation.script.empty() ? "-c" : invocation.script;
  child.directory = call.directory;
  if (plan.intent.target.script) {
    child.environment = call.environment.rebased_on(plan.environment);
  }
}

// What the user has installed for its own sake has to import. What came along with that may never
// be meant to be imported by itself.
std::vector<WantedImport> imports_of_gpu_packages(Host& host, const Plan& plan)
{
  const Target& target = plan.intent.target;
  const Python& python = *target.python;
  Names required;
  Strings names;
  for (const Package& package : python.distributions) {
    for (const Dependency& each : dependencies_of(host, python, package, Extent::own)) {
      const CatalogEntry* entry = catalog_entry_for(host, each.requirement.name());
      if (!each.is_extra) {
        required.insert(each.requirement.name());
      }
      if (!each.is_extra && entry && entry->framework) {
        append_unique(names, package.name);
      }
    }
  }
  for (const GpuPackage& package : target.packages) {
    const bool is_front =
        package.package.name == package.framework || !package.is_part_of_framework
        || find_where(target.frameworks, [&](const Framework& framework) {
             return framework.distribution && framework.distribution->name == package.package.name;
           });
    if (is_front && !package.is_support) {
      append_unique(names, package.package.name);
    } else {
      std::erase(names, package.package.name);
    }
  }
  const Owners owners(host, python);
  std::vector<WantedImport> imports = imports_of_packages(target, owners, names);
  for (WantedImport& each : imports) {
    const Package* owner = owners.of_module(each.module);
    const bool is_for_its_own_sake = !owner || !required.contains(owner->name)
                                     || find_by(target.frameworks, &Framework::name, each.module);
    const bool is_asked_about = !target.command || target.is(Command::Kind::python);
    each.need = is_for_its_own_sake && is_asked_about ? Need::required : Need::wanted;
  }
  return imports;
}

} // namespace

JobImports imports_to_try(Host& host, const Plan& plan)
{
  const Target& target = plan.intent.target;
  JobImports job{{.command = {target.python->executable},
                  .environment = plan.job_environment,
                  .script = "-c",
                  .seconds = plan.intent.profile.import_timeout}};
  const std::vector<PythonCall> calls = calls_of(host, target);
  if (calls.empty() || names_no_code(host, target)) {
    job.imports = imports_of_gpu_packages(host, plan);
    return job;
  }
  // The steps before the last usually only prepare it.
  start_as(calls.back(), plan, job.python);
  ImportList list(job);
  for (const PythonCall& call : calls) {
    keep_own_code_out(host, call, job.python);
    list.add_call(host, call);
  }
  return job;
}

std::vector<WantedImport> imports_of_packages(const Target& target, const Owners& owners,
                                              const Strings& names)
{
  std::vector<WantedImport> imports;
  for (const std::string& name : names) {
    const Package* package = target.python->distribution(name);
    const Strings modules = package ? owners.modules_of(*package) : Strings();
    if (!modules.empty() && !find_by(imports, &WantedImport::module, modules[0])) {
      imports.push_back({{modules[0]}, Need::required, /*stands_alone=*/true});
    }
  }
  const auto is_framework = [&](const WantedImport& each) {
    return find_by(target.frameworks, &Framework::name, each.module) != nullptr;
  };
  std::vector<WantedImport> frameworks_first = filtered(imports, is_framework);
  append(frameworks_first, filtered(imports, std::not_fn(is_framework)));
  return frameworks_first;
}

} // namespace cuenv
