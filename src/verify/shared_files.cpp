// package-conflict, for two distributions that own the same GPU library

#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

#include <algorithm>
#include <set>

namespace cuenv {
namespace {

struct Claim {
  const Package* package;
  int64_t size;
};

// The first framework in a process that loads the file, or holds it.
const Framework* user_of(const Facts& facts, const std::string& path)
{
  Host& host = *facts.host;
  for (const Framework& framework : facts.target.frameworks) {
    if (is_within(path, framework.directory)) {
      return &framework;
    }
  }
  for (const Simulation& simulation : facts.simulations) {
    for (const Object* object : simulation.objects()) {
      if (host.is_same_file(object->path, path)) {
        return facts.framework_of(simulation.role_of(*object));
      }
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

Finding describe(const Facts& facts, const std::string& path, const std::vector<Claim>& claims)
{
  Host& host = *facts.host;
  const Framework* framework = user_of(facts, path);
  const auto size = static_cast<int64_t>(host.journal().target(path).size);
  Strings names;
  std::string on_disk;
  const Claim* right = nullptr;
  for (const Claim& claim : claims) {
    names.push_back(claim.package->name);
    on_disk = claim.size == size ? claim.package->name : on_disk;
    right = suits(*claim.package, framework) ? &claim : right;
  }
  const bool is_overwritten = right && right->size >= 0 && right->size != size;
  const Package& keep = *(right ? right : &claims.back())->package;
  const Finding finding{
      Code::package_conflict, is_overwritten ? Severity::error : Severity::warning,
      sformat("{} each own {}{}", join(names, " and "), path,
              on_disk.empty() ? "" : "; the file there is that of " + on_disk),
      Fix::by_running(pip_uninstall(facts, names))
          .then(RunCommand{pip_install(facts, {"--no-deps", keep.name + "==" + keep.version})}),
      cause_in(facts, path)};
  return framework ? in_package(facts, Role::of(*framework), finding) : finding;
}

} // namespace

void check_shared_files(const Facts& facts, Findings& findings)
{
  const std::vector<Framework>& frameworks = facts.target.frameworks;
  std::map<std::string, std::vector<Claim>> owners;
  for (const auto& [package, libraries] : facts.native_distributions) {
    for (const RecordedFile& library : libraries) {
      const auto holds_it = [&](const Framework& framework) {
        return is_within(library.path, framework.name);
      };
      if (is_cuda_library(library.path)
          || std::any_of(frameworks.begin(), frameworks.end(), holds_it)) {
        owners[path_join(dir_name(package->record), library.path)].push_back(
            {package, library.size});
      }
    }
  }
  std::set<std::pair<const Package*, const Package*>> reported;
  for (const auto& [path, claims] : owners) {
    const auto differs = [size = claims[0].size](const Claim& claim) {
      return claim.size != size || size < 0;
    };
    if (claims.size() > 1 && std::any_of(claims.begin(), claims.end(), differs)
        && reported.emplace(claims[0].package, claims[1].package).second) {
      findings.push_back(describe(facts, path, claims));
    }
  }
}

} // namespace cuenv
