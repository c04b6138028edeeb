// foreign-library

#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

#include <set>

namespace cuenv {
namespace {

// A pinned library that loads as another build than the toolchain's.
struct Stranger {
  const Simulation& simulation;
  const Object& object;
  std::string name;
  std::string pinned_file; // empty if the toolchain has none
};

bool is_pinned_by_user(const Facts& facts, const std::string& name)
{
  return facts.profile.pins_cuda() || (is_cudnn(name) && facts.pin.needs_cudnn);
}

// An optional open that a framework makes by path still serves all that need the name later.
bool is_needed(const Facts& facts, const Stranger& stranger)
{
  return stranger.simulation.role_of(stranger.object).need != Need::optional
         || facts.needs(library_stem(stranger.name));
}

Fix fix_for(const Facts& facts, const Stranger& stranger)
{
  Host& host = *facts.host;
  const auto& [simulation, object, name, pinned_file] = stranger;
  const Framework* framework = facts.framework_of(simulation.role_of(object));
  const Via via = simulation.request_for(object).via;
  const bool is_frameworks_own =
      is_pinned_by_user(facts, name) && framework && (via == Via::rpath || via == Via::path);
  Fix at_source = is_frameworks_own
                      ? Fix::by_hand(sformat(
                            "leave out the pin, as the profile auto does: {} brings its own CUDA",
                            framework->title))
                      : by_avoiding(facts, simulation, object);
  const bool strict_would_help = (!pinned_file.empty() || !is_needed(facts, stranger))
                                 && facts.profile.isolation != Isolation::strict
                                 && facts.toolchain()->lacks(host, facts.pin.needed).empty();
  if (strict_would_help) {
    return Fix::by_setting("isolation", "strict").noting("or " + at_source.text());
  }
  return at_source;
}

Finding describe(const Facts& facts, const Stranger& stranger)
{
  Host& host = *facts.host;
  const auto& [simulation, object, name, pinned_file] = stranger;
  const Role& role = simulation.role_of(object);
  const bool breaks_pin = is_pinned_by_user(facts, name) && is_needed(facts, stranger);
  return in_package(
      facts, role,
      {.code = Code::foreign_library,
       .severity = breaks_pin ? role.cap : Severity::warning,
       .message = sformat(
           "{} would load as {}, {}; {}", name, object.real_path, route_of(simulation, object),
           pinned_file.empty()
               ? sformat("the pinned {} has none", facts.toolchain()->part_for(name).describe())
               : sformat("the pinned one is {}", host.real_path(pinned_file))),
       .fix = fix_for(facts, stranger),
       .cause = misfit_of(facts, role).value_or(cause_in(facts, object.real_path))});
}

} // namespace

void check_foreign_libraries(const Facts& facts, Findings& findings)
{
  Host& host = *facts.host;
  if (!facts.toolchain()) {
    return;
  }
  for (const Simulation& simulation : facts.simulations) {
    std::map<Index, Cause> causes;       // of the strangers so far, by object
    std::set<const Component*> reported; // one finding stands for a library and its parts
    for (const Object* object : simulation.objects()) {
      const std::string name = is_pinned(object->file->soname)
                                   ? object->file->soname
                                   : base_name(simulation.request_for(*object).name);
      if (!is_pinned(name) || is_private_copy(object->path) || object->request == 0
          || facts.is_for_other_cuda(simulation.role_of(*object))) {
        continue;
      }
      const std::string pinned_file = facts.toolchain()->library(host, name);
      if (!pinned_file.empty() && is_same_build(host, pinned_file, object->path)) {
        continue;
      }
      Finding finding = describe(facts, {simulation, *object, name, pinned_file});
      // What one stranger brings in is there for the same reason.
      const Request& request = simulation.request_for(*object);
      if (const auto inviter = causes.find(request.requester); inviter != causes.end()) {
        finding.cause = inviter->second;
      }
      causes[request.object] = finding.cause;
      if (const Component* component = component_of(name);
          !component || reported.insert(component).second) {
        findings.push_back(std::move(finding));
      }
    }
  }
}

} // namespace cuenv
