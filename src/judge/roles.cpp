#include "judge/roles.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"

namespace cuenv {
namespace {

Version cuda_of_first_library(std::span<const Simulation> simulations)
{
  for (const Simulation& simulation : simulations) {
    for (const Object* object : simulation.objects()) {
      if (Version implied = cuda_of_soname(object->soname)) {
        return implied;
      }
    }
  }
  return {};
}

} // namespace

const Framework* framework_of(const Evidence& evidence, const Role& role)
{
  return evidence.framework_named(role.framework);
}

bool reaches(const Evidence& evidence, const Role& role)
{
  return role.module.empty() || contains(evidence.reached, role.module);
}

bool needs(const Evidence& evidence, std::string_view stem)
{
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      if (reaches(evidence, role) && role.cap == Severity::error && role.need == Need::required
          && library_stem(request->name) == stem) {
        return true;
      }
    }
  }
  return false;
}

bool is_for_other_cuda(const Evidence& evidence, const Role& role)
{
  const Framework* framework = framework_of(evidence, role);
  return evidence.toolchain() && framework && framework->cuda
         && framework->cuda[0] != evidence.toolchain()->cuda.version[0];
}

Version cuda_in_use(const Evidence& evidence)
{
  if (evidence.toolchain()) {
    return evidence.toolchain()->cuda.version;
  }
  for (const Framework& framework : evidence.frameworks) {
    if (framework.cuda && reaches(evidence, Role::of(framework))) {
      return framework.cuda;
    }
  }
  return evidence.frameworks.empty() ? cuda_of_first_library(evidence.simulations) : Version();
}

Role role_of_cuda(const Evidence& evidence)
{
  const std::string& leader = evidence.selection.pin.leader;
  if (evidence.profile.pins_cuda() || evidence.lock.entry || leader.empty()) {
    return {};
  }
  for (const Framework& framework : evidence.frameworks) {
    if (Role role = Role::of(framework);
        framework.cuda && reaches(evidence, role) && !is_for_other_cuda(evidence, role)) {
      return role;
    }
  }
  // The leader may lie in the project's environment, and not in the one that was looked at.
  const Framework* framework = evidence.framework_named(leader);
  return framework ? Role::of(*framework) : Role{.module = leader, .package = leader};
}

} // namespace cuenv
