#include "verify/facts.hpp"

#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"

#include <algorithm>
#include <span>

namespace cuenv {

std::vector<const Request*> Simulation::requests() const
{
  std::vector<const Request*> kept;
  for (const Request& request : process.requests()) {
    if (!process.loads()[request.load].is_undone) {
      kept.push_back(&request);
    }
  }
  return kept;
}

std::vector<const Object*> Simulation::objects() const
{
  std::vector<const Object*> kept;
  for (const Object& object : process.objects()) {
    if (!process.loads()[process.requests()[object.request].load].is_undone) {
      kept.push_back(&object);
    }
  }
  return kept;
}

std::vector<const Object*> Simulation::startup_libraries() const
{
  std::vector<const Object*> libraries = objects();
  std::erase_if(libraries, [this](const Object* object) {
    return object->request == 0 || process.requests()[object->request].load != 0;
  });
  return libraries;
}

const std::string& Simulation::requester_of(const Request& request) const
{
  return process.objects()[request.requester == k_no_index ? 0 : request.requester].real_path;
}

Role Role::of(const Framework& framework)
{
  return {.module = framework.name,
          .package = framework.distribution ? framework.distribution->name : framework.name,
          .framework = framework.name};
}

const Framework* Facts::framework_of(const Role& role) const
{
  const auto found = std::ranges::find(target.frameworks, role.framework, &Framework::name);
  return found == target.frameworks.end() ? nullptr : &*found;
}

Role Facts::role_of_cuda() const
{
  if (profile.pins_cuda() || locked || pin.leader.empty()) {
    return {};
  }
  for (const Framework& framework : target.frameworks) {
    if (const Role role = Role::of(framework);
        framework.cuda && reaches(role) && !is_for_other_cuda(role)) {
      return role;
    }
  }
  const Framework* leader = framework_of({.framework = pin.leader});
  return leader ? Role::of(*leader) : Role{.module = pin.leader, .package = pin.leader};
}

bool Facts::needs(std::string_view stem) const
{
  for (const Simulation& simulation : simulations) {
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      if (reaches(role) && role.cap == Severity::error && role.need == Need::required
          && library_stem(request->name) == stem) {
        return true;
      }
    }
  }
  return false;
}

bool Facts::is_for_other_cuda(const Role& role) const
{
  const Framework* framework = framework_of(role);
  return toolchain() && framework && framework->cuda
         && framework->cuda[0] != toolchain()->cuda->version[0];
}

Version Facts::cuda_in_use() const
{
  if (toolchain()) {
    return toolchain()->cuda->version;
  }
  for (const Framework& framework : target.frameworks) {
    if (framework.cuda && reaches(Role::of(framework))) {
      return framework.cuda;
    }
  }
  for (const Simulation& simulation :
       target.frameworks.empty() ? std::span(simulations) : std::span<const Simulation>()) {
    for (const Object* object : simulation.objects()) {
      if (Version implied = cuda_of_soname(object->file->soname)) {
        return implied;
      }
    }
  }
  return {};
}

} // namespace cuenv
