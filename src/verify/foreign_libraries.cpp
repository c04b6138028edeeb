// foreign-library

#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

#include <set>

namespace cuenv {

void check_foreign_libraries(const Facts& facts, Findings& findings)
{
  const Toolchain* toolchain = facts.toolchain();
  for (const Simulation& simulation : facts.simulations) {
    std::set<const Component*> reported; // one finding stands for a library and its parts
    for (const Object* object : toolchain ? simulation.objects() : std::vector<const Object*>()) {
      const Request& request = simulation.process.requests()[object->request];
      const Role& role = simulation.role_of(request);
      const std::string name =
          is_pinned(object->file->soname) ? object->file->soname : base_name(request.name);
      if (!is_pinned(name) || is_private_copy(request.name) || is_private_copy(object->path)
          || object->request == 0 || facts.is_for_other_cuda(role)) {
        continue;
      }

      const std::string own = toolchain->library(name);
      const bool is_user_pin = is_cudnn(name) ? facts.pin.needs_cudnn || facts.profile.pins_cuda()
                                              : facts.profile.pins_cuda();
      if ((!own.empty() && is_same_build(own, object->path))
          || (component_of(name) && reported.contains(component_of(name)))) {
        continue;
      }
      reported.insert(component_of(name));
      const Installation* part =
          is_cudnn(name) && toolchain->cudnn ? toolchain->cudnn : toolchain->cuda;
      // An optional open that a framework makes by path still serves all that need the name later.
      const bool is_needed = role.need != Need::optional || facts.needs(library_stem(name));
      const bool strict_would_help = (!own.empty() || !is_needed)
                                     && facts.profile.isolation != Isolation::strict
                                     && toolchain->lacks(facts.pin.needed).empty();
      const bool is_frameworks_own =
          is_user_pin && role.framework && (request.via == Via::rpath || request.via == Via::path);
      findings.push_back(
          {Code::foreign_library,
           is_user_pin && is_needed ? facts.cap_of(role)
                                    : std::min(facts.cap_of(role), Severity::warning),
           sformat("{} would load as {}, {}; {}", name, object->real_path,
                   route_of(simulation, *object),
                   own.empty() ? sformat("the pinned {} has none", part->describe())
                               : sformat("the pinned one is {}", real_path(own))),
           (strict_would_help ? "set isolation = \"strict\" in the profile, or " : "")
               + (is_frameworks_own
                      ? sformat(
                            "leave out the pin, as the profile auto does: {} brings its own CUDA",
                            role.framework->title)
                      : how_to_avoid(facts, simulation, *object))});
    }
  }
}

} // namespace cuenv
