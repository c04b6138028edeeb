#include "catalog/libraries.hpp"
#include "observe/observers.hpp"

#include <algorithm>

namespace cuenv {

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

std::vector<AbsentPackage> observe_absent_packages(Host& host, const Target& target,
                                                   const Evidence& evidence)
{
  std::vector<AbsentPackage> absent;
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
    absent.push_back({.name = entry.name,
                      .is_framework = entry.framework.has_value(),
                      .is_sure_to_be_imported = is_certain && is_imported && !has_module,
                      .may_be_found = !python || !python->unverified.empty()
                                      || contains(imports.mentions, k_search_path)
                                      || std::ranges::any_of(python->distributions, is_its)});
  }
  return absent;
}

} // namespace cuenv
