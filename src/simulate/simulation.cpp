#include "simulate/simulation.hpp"

#include "catalog/libraries.hpp"

namespace cuenv {

Role Role::of(const Framework& framework)
{
  return {.module = framework.name,
          .package = framework.distribution ? framework.distribution->name : framework.name,
          .framework = framework.name,
          .cuda = framework.cuda};
}

Role Role::of(const GpuPackage& package, std::span<const Framework> frameworks)
{
  // An extension runs on its framework's CUDA, unless its very name asks for one of its own.
  const Framework* framework = find_by(frameworks, &Framework::name, package.framework);
  const bool has_own_cuda = !framework || !framework->cuda || cuda_in_name(package.package.name);
  return {.module = package.module(),
          .package = package.package.name,
          .framework = package.framework,
          .is_extension = !package.is_part_of_framework,
          .cuda = has_own_cuda ? package.cuda : framework->cuda};
}

std::vector<const Request*> Simulation::requests() const
{
  std::vector<const Request*> kept;
  for (const Request& request : closure.requests) {
    if (!closure.loads[request.load].is_undone) {
      kept.push_back(&request);
    }
  }
  return kept;
}

std::vector<const Object*> Simulation::objects() const
{
  std::vector<const Object*> kept;
  for (const Object& object : closure.objects) {
    if (!closure.loads[closure.requests[object.request].load].is_undone) {
      kept.push_back(&object);
    }
  }
  return kept;
}

std::vector<const Object*> Simulation::startup_libraries() const
{
  return filtered(objects(), [this](const Object* object) {
    return object->request != 0 && request_for(*object).load == 0;
  });
}

bool Simulation::is_missing(const Request& request) const
{
  return request.is_unanswered() && !request.is_left_to_machine
         && (role_of(request).package.empty() || kind_of(request.name) != LibraryKind::driver);
}

std::string Simulation::cuda_name_of(const Object& object) const
{
  return is_cuda_library(object.soname) ? object.soname : base_name(request_for(object).name);
}

const std::string& Simulation::requester_of(const Request& request) const
{
  return closure.objects[request.requester == k_no_index ? 0 : request.requester].real_path;
}

} // namespace cuenv
