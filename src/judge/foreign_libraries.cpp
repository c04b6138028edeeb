// foreign-library

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

#include <set>

namespace cuenv {
namespace {

Cause cause_of(const Evidence& evidence, const Role& role, const Object& object,
               const std::string& name)
{
  if (const std::optional<Cause> misfit = misfit_of(evidence, role)) {
    return *misfit;
  }
  if (role.is_extension && !evidence.toolchain()->cuda.version.starts_with(cuda_of_soname(name))) {
    return {Cause::Kind::build, role.module};
  }
  return cause_in(evidence, object.real_path);
}

// For a stranger: a pinned library that loads as another build than the toolchain's.
Fault describe(const Evidence& evidence, const Simulation& simulation, const Object& object,
               const std::string& name)
{
  const Role& role = simulation.role_of(object);
  const PinnedFile* pinned_file = evidence.pinned_file(name);
  const bool is_pinned_by_user =
      evidence.profile.pins_cuda() || (is_cudnn(name) && evidence.selection.pin.needs_cudnn);
  // An optional open that a framework makes by path still serves all that need the name later.
  const bool is_needed = role.need != Need::optional || needs(evidence, library_stem(name));
  return in_package(
      evidence, role,
      {.code = Code::foreign_library,
       .severity = is_pinned_by_user && is_needed ? role.cap : Severity::warning,
       .message = sformat(
           "{} would load as {}, {}; {}", name, object.real_path, route_of(simulation, object),
           !pinned_file ? sformat("{}{} has none", is_pinned_by_user ? "the pinned " : "",
                                  evidence.toolchain()->part_for(name).describe())
                        : sformat("the {} one is {}", is_pinned_by_user ? "pinned" : "expected",
                                  pinned_file->real_path)),
       .detail = ForeignLibrary{evidence.file_of(simulation, object), is_pinned_by_user, is_needed},
       .cause = cause_of(evidence, role, object, name)});
}

} // namespace

void check_foreign_libraries(const Evidence& evidence, Faults& faults)
{
  if (!evidence.toolchain()) {
    return;
  }
  for (const Simulation& simulation : evidence.simulations) {
    std::map<Index, Cause> causes;       // of the strangers so far, by object
    std::set<const Component*> reported; // one fault stands for a library and its parts
    for (const Object* object : simulation.objects()) {
      const std::string name = simulation.cuda_name_of(*object);
      if (!is_pinned(name) || is_private_copy(object->path) || object->request == 0
          || is_for_other_cuda(evidence, simulation.role_of(*object))
          || evidence.library(*object).is_pinned_build) {
        continue;
      }
      Fault fault = describe(evidence, simulation, *object, name);
      // What one stranger brings in is there for the same reason.
      const Request& request = simulation.request_for(*object);
      if (const auto inviter = causes.find(request.requester); inviter != causes.end()) {
        fault.cause = inviter->second;
      }
      causes[request.object] = fault.cause;
      if (const Component* component = component_of(name);
          !component || reported.insert(component).second) {
        faults.push_back(std::move(fault));
      }
    }
  }
}

} // namespace cuenv
