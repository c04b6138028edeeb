#include "catalog/libraries.hpp"
#include "observe/observers.hpp"

#include <algorithm>

namespace cuenv {

std::vector<SharedFile> observe_shared_files(Host& host, const Evidence& evidence)
{
  std::map<std::string, std::vector<SharedFile::Claim>> claims_by_path;
  for (const auto& [package, libraries] : evidence.native_distributions) {
    for (const RecordedFile& library : libraries) {
      const auto holds_it = [&](const Framework& framework) {
        return is_within(library.path, framework.name);
      };
      if (is_cuda_library(library.path) || std::ranges::any_of(evidence.frameworks, holds_it)) {
        claims_by_path[path_join(dir_name(package.record), library.path)].push_back(
            {package, library.size});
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
  return versions;
}

} // namespace cuenv
