// mixed-libraries

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Of two files that do not belong together, the one that the search path put there.
const Object& intruder(const Simulation& simulation, const Object& first, const Object& second)
{
  const auto is_from_path = [&](const Object& object) {
    const Via via = simulation.request_for(object).via;
    return via == Via::library_path || via == Via::preload;
  };
  return is_from_path(first) && !is_from_path(second) ? first : second;
}

bool were_released_apart(const Evidence& evidence, const Object& first, const Object& second)
{
  const LibraryEvidence& a = evidence.library(first);
  const LibraryEvidence& b = evidence.library(second);
  return (a.release && b.release && a.release != b.release)
         || contains(a.displaces_beside, second.real_path)
         || contains(b.displaces_beside, first.real_path);
}

void check_families(const Evidence& evidence, const Simulation& simulation, Faults& faults)
{
  std::map<std::pair<const Component*, int>, const Object*> firsts;
  for (const Object* object : simulation.objects()) {
    const std::string& soname = object->soname;
    const Component* component = component_of(soname);
    if (!component || is_private_copy(object->path)) {
      continue;
    }
    const auto [entry, is_first] =
        firsts.try_emplace({component, version_suffix(soname)[0]}, object);
    const Object* first = entry->second;
    if (is_first || !first || !were_released_apart(evidence, *first, *object)) {
      continue;
    }
    entry->second = nullptr; // once for each family
    const bool is_one_place = dir_name(first->real_path) == dir_name(object->real_path);
    const Role& role = simulation.role_of(*object);
    const Object& culprit = intruder(simulation, *first, *object);
    faults.push_back(
        in_package(evidence, role,
                   {Code::mixed_libraries, role.cap,
                    sformat("{} would come from two releases: {}, {}, and {}, {}", component->title,
                            first->real_path, route_of(simulation, *first), object->real_path,
                            route_of(simulation, *object)),
                    is_one_place ? WrongLibrary{WrongLibrary::damaged, object->real_path}
                                 : WrongLibrary{.kind = WrongLibrary::from_other_release,
                                                .file = evidence.file_of(simulation, culprit)},
                    misfit_of(evidence, role).value_or(cause_in(evidence, culprit.real_path))}));
  }
}

void check_cudnn_major(const Evidence& evidence, const Simulation& simulation, Faults& faults)
{
  Version loaded;
  for (const Object* object : simulation.objects()) {
    if (!loaded && !is_private_copy(object->path)) {
      loaded = cuda_of_soname(object->soname);
    }
  }
  for (const Object* object : simulation.objects()) {
    const Version& built_for = evidence.library(*object).built_for_cuda;
    if (!built_for) {
      continue;
    }
    const Role& first = simulation.role_of(*object);
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      const Framework* framework = framework_of(evidence, role);
      const Version cuda = framework && framework->cuda ? framework->cuda : loaded;
      if (!is_cudnn(request->name) || request->object == k_no_index || !cuda
          || cuda[0] == built_for[0]
          || version_suffix(request->name)[0] != version_suffix(object->soname)[0]
          || role.need == Need::optional) {
        continue;
      }
      // That it gets another major of cuDNN altogether is a fault of its own.
      if (framework && framework->cudnn
          && framework->cudnn[0] != version_suffix(object->soname)[0]) {
        continue;
      }
      // A second framework gets a cuDNN that has its own CUDA beside it, which may well work.
      const bool is_its_own = role.framework == first.framework;
      faults.push_back(
          in_package(evidence, role,
                     {Code::mixed_libraries, is_its_own ? role.cap : Severity::warning,
                      sformat("{} is a cuDNN for CUDA {}, loaded {}, and {} runs on CUDA {}",
                              object->real_path, built_for[0], route_of(simulation, *object),
                              framework ? framework->title : "the program", cuda[0]),
                      WrongLibrary{.kind = is_its_own ? WrongLibrary::cudnn_for_other_cuda
                                                      : WrongLibrary::cudnn_of_other_framework,
                                   .file = evidence.file_of(simulation, *object),
                                   .cuda = cuda},
                      misfit_of(evidence, role).value_or(cause_in(evidence, object->real_path))}));
    }
  }
}

} // namespace

void check_mixed_libraries(const Evidence& evidence, Faults& faults)
{
  for (const Simulation& simulation : evidence.simulations) {
    check_families(evidence, simulation, faults);
    check_cudnn_major(evidence, simulation, faults);
  }
}

} // namespace cuenv
