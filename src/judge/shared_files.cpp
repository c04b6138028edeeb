// package-conflict, for two distributions that own the same GPU library

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

#include <set>

namespace cuenv {
namespace {

using Claim = SharedFile::Claim;

// The first framework in a process that loads the file, or holds it.
const Framework* user_of(const Evidence& evidence, const SharedFile& file)
{
  for (const Framework& framework : evidence.frameworks) {
    if (is_within(file.path, framework.directory)) {
      return &framework;
    }
  }
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    if (object.real_path == file.real_path) {
      return framework_of(evidence, role);
    }
  }
  return nullptr;
}

bool suits(const Package& package, const Framework* framework)
{
  return framework
         && (package.name == framework->gpu_package
             || package.name.ends_with(sformat("-cu{}", framework->cuda[0])));
}

Fault describe(const Evidence& evidence, const SharedFile& file)
{
  const auto& [path, real_path, size, claims] = file;
  const Framework* framework = user_of(evidence, file);
  Strings names;
  std::string on_disk;
  const Claim* right = nullptr;
  for (const Claim& claim : claims) {
    names.push_back(claim.package.name);
    on_disk = claim.size == size ? claim.package.name : on_disk;
    right = suits(claim.package, framework) ? &claim : right;
  }
  const bool is_overwritten = right && right->size >= 0 && right->size != size;
  const Package& keep = (right ? *right : claims.back()).package;
  Strings others = names;
  std::erase(others, keep.name);
  const Fault fault{Code::package_conflict, is_overwritten ? Severity::error : Severity::warning,
                    sformat("{} each own {}{}", join(names, " and "), path,
                            on_disk.empty() ? "" : "; the file there is that of " + on_disk),
                    OverwrittenFile{keep.name, keep.version, others},
                    cause_in(evidence, real_path)};
  return framework ? in_package(evidence, Role::of(*framework), fault) : fault;
}

} // namespace

void check_shared_files(const Evidence& evidence, Faults& faults)
{
  std::set<std::pair<std::string, std::string>> reported; // one fault for two distributions
  for (const SharedFile& file : evidence.shared_files) {
    const std::vector<Claim>& claims = file.claims;
    const auto differs = [size = claims[0].size](const Claim& claim) {
      return claim.size != size || size < 0;
    };
    if (std::ranges::any_of(claims, differs)
        && reported.emplace(claims[0].package.record, claims[1].package.record).second) {
      faults.push_back(describe(evidence, file));
    }
  }
}

} // namespace cuenv
