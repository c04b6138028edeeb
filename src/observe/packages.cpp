#include "catalog/libraries.hpp"
#include "observe/observers.hpp"

namespace cuenv {
namespace {

// A virtual environment in the project's directory that has the module; empty if there is none.
std::string local_environment_with(Host& host, const Intent& intent, const std::string& module)
{
  const std::string directory =
      intent.project ? intent.project->directory : host.working_directory();
  for (const char* name : {".venv", "venv"}) {
    std::string prefix = path_join(directory, name);
    if (const std::string executable = interpreter_in(host, prefix);
        !executable.empty()
        && Python::at(host, executable, {.skips_first_entry = true}, intent.environment, directory)
               .has_module(host, module)) {
      return prefix;
    }
  }
  return {};
}

// The first few modules that the job is sure to import, and that neither files nor the catalog
// show.
std::vector<AbsentPackage> other_absent_packages(Host& host, const Intent& intent)
{
  constexpr size_t k_most = 10;
  std::vector<AbsentPackage> absent;
  const Target& target = intent.target;
  if (!target.python || target.python->standard_library.empty()) {
    return absent;
  }
  const Python& python = *target.python;
  const Imports& imports = target.imports;
  for (const std::string& name : imports.modules) {
    if (absent.size() == k_most) {
      break;
    }
    if (imports.certain.contains(name) && !imports.own.contains(name)
        && !python.has_standard_module(host, name) && !python.has_module(host, name)
        && !catalog_entry_named(host, name)
        && !(name == "distutils" && python.distribution("setuptools"))) {
      absent.push_back({.name = name,
                        .is_sure_to_be_imported = true,
                        .local_environment = local_environment_with(host, intent, name)});
    }
  }
  const bool may_be_found =
      !absent.empty()
      && (python.has_import_hooks || may_change_search_path(target.invocation, imports)
          || may_find_other_modules(host, python, imports));
  for (AbsentPackage& each : absent) {
    each.may_be_found = may_be_found || python.distribution(normalize_package_name(each.name));
  }
  return absent;
}

} // namespace

std::vector<SharedFile> observe_shared_files(Host& host, const Evidence& evidence)
{
  std::map<std::string, std::vector<SharedFile::Claim>> claims_by_path;
  for (const NativeDistribution& distribution : evidence.native_distributions) {
    for (const RecordedFile& library : distribution.libraries) {
      const auto holds_it = [&](const Framework& framework) {
        return is_within(library.path, framework.name);
      };
      if (is_cuda_library(library.path) || std::ranges::any_of(evidence.frameworks, holds_it)) {
        claims_by_path[distribution.path_of(library)].push_back(
            {distribution.package, library.size});
      }
    }
  }
  std::vector<SharedFile> shared;
  for (auto& [path, claims] : claims_by_path) {
    if (claims.size() > 1) {
      shared.push_back({path, host.real_path(path),
                        static_cast<int64_t>(host.journal().target(path).size), std::move(claims)});
    }
  }
  return shared;
}

std::map<std::string, std::string> observe_stated_versions(Host& host, const Evidence& evidence)
{
  std::map<std::string, std::string> versions;
  if (!evidence.python) {
    return versions;
  }
  for (const auto* limits : {&evidence.profile.requirements, &evidence.profile.recommendations}) {
    for (const Requirement& requirement : *limits) {
      if (const Package* package = evidence.python->distribution(requirement.name())) {
        versions[package->name] = Metadata::of(host, *package).version;
      }
    }
  }
  for (const GpuPackage& package : evidence.packages) {
    for (const CatalogEntry::Limit& limit : package.entry.limits) {
      if (const Package* other = limit.requirement
                                     ? evidence.python->distribution(limit.requirement->name())
                                     : nullptr) {
        versions.try_emplace(other->name, other->version);
      }
    }
  }
  return versions;
}

std::vector<AbsentPackage> observe_absent_packages(Host& host, const Intent& intent,
                                                   const Evidence& evidence)
{
  std::vector<AbsentPackage> absent;
  const Target& target = intent.target;
  const Imports& imports = target.imports;
  const std::optional<Python>& python = target.python;
  if (!python && evidence.profile.frameworks.empty()) {
    return absent;
  }
  for (const CatalogEntry& entry : package_catalog(host)) {
    const bool is_certain = imports.certain.contains(entry.name);
    const bool is_named = contains(evidence.profile.frameworks, entry.name);
    const bool is_imported =
        (is_certain || contains(imports.modules, entry.name)) && !imports.own.contains(entry.name);
    if ((!is_named && !is_imported) || evidence.framework_named(entry.name)) {
      continue;
    }
    const bool has_module = python && python->has_module(host, entry.name);
    if (has_module && !entry.framework) {
      continue;
    }
    const auto is_its = [&](const Package& package) {
      return matches_any(package.name, entry.distributions);
    };
    AbsentPackage& package = absent.emplace_back(
        AbsentPackage{.name = entry.name,
                      .is_framework = entry.framework.has_value(),
                      .is_sure_to_be_imported = is_certain && is_imported && !has_module});
    if (package.is_sure_to_be_imported && python) {
      package.may_be_found = may_find_other_modules(host, *python, imports)
                             || std::ranges::any_of(python->distributions, is_its);
      package.local_environment = local_environment_with(host, intent, entry.name);
    }
  }
  append(absent, other_absent_packages(host, intent));
  return absent;
}

} // namespace cuenv
