#include "judge/roles.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"

namespace cuenv {
namespace {

Version cuda_of_first_library(const Evidence& evidence)
{
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    if (Version implied = cuda_of_soname(object.soname)) {
      return implied;
    }
  }
  return {};
}

// The roles of the loads that cannot do without a library of this stem.
std::vector<const Role*> dependents_of(const Evidence& evidence, std::string_view stem)
{
  std::vector<const Role*> roles;
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    if (role.cap == Severity::error && role.need == Need::required
        && library_stem(request.name) == stem) {
      roles.push_back(&role);
    }
  }
  return roles;
}

// The framework that the CUDA in use serves: one that is reached, if there is any. May be null.
const Framework* user_of_cuda(const Evidence& evidence)
{
  const Framework* unreached = nullptr;
  for (const Framework& framework : evidence.frameworks) {
    const Role role = Role::of(framework);
    if (!framework.cuda || is_for_other_cuda(evidence, role)) {
      continue;
    }
    if (reaches(evidence, role)) {
      return &framework;
    }
    unreached = unreached ? unreached : &framework;
  }
  return unreached;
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

bool is_for_other_cuda(const Evidence& evidence, const Role& role)
{
  const auto is_other = [&](const Version& cuda) {
    return evidence.toolchain() && cuda && cuda[0] != evidence.toolchain()->cuda.version[0];
  };
  const Framework* framework = framework_of(evidence, role);
  return (framework && is_other(framework->cuda))
         || (is_other(role.cuda) && !evidence.profile.pins_cuda());
}

bool needs(const Evidence& evidence, std::string_view stem)
{
  return std::ranges::any_of(dependents_of(evidence, stem),
                             [&](const Role* role) { return reaches(evidence, *role); });
}

bool may_need(const Evidence& evidence, std::string_view stem)
{
  return !dependents_of(evidence, stem).empty();
}

Version cuda_in_use(const Evidence& evidence)
{
  if (evidence.toolchain()) {
    return evidence.toolchain()->cuda.version;
  }
  if (const Framework* framework = user_of_cuda(evidence)) {
    return framework->cuda;
  }
  return evidence.frameworks.empty() ? cuda_of_first_library(evidence) : Version();
}

Role role_of_cuda(const Evidence& evidence)
{
  // Without a command, the question is about that CUDA itself.
  if (!evidence.command || evidence.profile.pins_cuda() || evidence.lock.entry) {
    return {};
  }
  if (const Framework* framework = user_of_cuda(evidence)) {
    return Role::of(*framework);
  }
  // It may be for a package that is no framework, or for a framework of the project's environment,
  // which is not the one on PATH.
  const std::string& leader = evidence.selection.pin.leader;
  if (const GpuPackage* package = find_by(evidence.packages, &GpuPackage::module, leader)) {
    return Role::of(*package, evidence.frameworks);
  }
  return {.module = leader, .package = leader};
}

std::string wheel_with(const Evidence& evidence, const Role& role, const std::string& library)
{
  const Component* component = component_of(library);
  const Version implied = cuda_of_soname(library);
  const Version cuda = implied ? implied : role.cuda ? role.cuda : cuda_in_use(evidence);
  if (!evidence.python || cuda[0] < first_on_pypi()[0]) {
    return {};
  }
  return component ? wheel_name(component->wheel, cuda[0]) : companion_wheel_with(library, cuda[0]);
}

} // namespace cuenv
