// foreign-library

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

#include <set>

namespace cuenv {
namespace {

// A pinned library that loads as another build than the toolchain's.
struct Stranger {
  const Simulation& simulation;
  const Object& object;
  std::string name;
  const PinnedFile* pinned_file; // null if the toolchain has none
};

bool is_pinned_by_user(const Evidence& evidence, const std::string& name)
{
  return evidence.profile.pins_cuda() || (is_cudnn(name) && evidence.selection.pin.needs_cudnn);
}

// An optional open that a framework makes by path still serves all that need the name later.
bool is_needed(const Evidence& evidence, const Stranger& stranger)
{
  return stranger.simulation.role_of(stranger.object).need != Need::optional
         || needs(evidence, library_stem(stranger.name));
}

Fix fix_for(const Evidence& evidence, const Stranger& stranger)
{
  const auto& [simulation, object, name, pinned_file] = stranger;
  const Framework* framework = framework_of(evidence, simulation.role_of(object));
  const Via via = simulation.request_for(object).via;
  const bool is_frameworks_own =
      is_pinned_by_user(evidence, name) && framework && (via == Via::rpath || via == Via::path);
  Fix at_source =
      is_frameworks_own
          ? Fix::by_hand(
                Manual::project,
                sformat("leave out the pin, as the profile auto does: {} brings its own CUDA",
                        framework->title))
          : by_avoiding(evidence, simulation, object);
  const bool strict_would_help = (pinned_file || !is_needed(evidence, stranger))
                                 && evidence.profile.isolation != Isolation::strict
                                 && evidence.toolchain_files.has_all_that_is_needed;
  if (strict_would_help && !at_source.first<ChangePackages>()) {
    return Fix::by_setting("isolation", "strict").noting("or " + at_source.text());
  }
  return at_source;
}

Cause cause_of(const Evidence& evidence, const Stranger& stranger)
{
  const Role& role = stranger.simulation.role_of(stranger.object);
  if (const std::optional<Cause> misfit = misfit_of(evidence, role)) {
    return *misfit;
  }
  if (const Version implied = cuda_of_soname(stranger.name);
      role.is_extension && !evidence.toolchain()->cuda.version.starts_with(implied)) {
    return {Cause::Kind::build, role.module};
  }
  return cause_in(evidence, stranger.object.real_path);
}

Finding describe(const Evidence& evidence, const Stranger& stranger)
{
  const auto& [simulation, object, name, pinned_file] = stranger;
  const Role& role = simulation.role_of(object);
  const bool breaks_pin = is_pinned_by_user(evidence, name) && is_needed(evidence, stranger);
  return in_package(
      evidence, role,
      {.code = Code::foreign_library,
       .severity = breaks_pin ? role.cap : Severity::warning,
       .message = sformat("{} would load as {}, {}; {}", name, object.real_path,
                          route_of(simulation, object),
                          !pinned_file ? sformat("the pinned {} has none",
                                                 evidence.toolchain()->part_for(name).describe())
                                       : sformat("the pinned one is {}", pinned_file->real_path)),
       .fix = fix_for(evidence, stranger),
       .cause = cause_of(evidence, stranger)});
}

} // namespace

void check_foreign_libraries(const Evidence& evidence, Findings& findings)
{
  if (!evidence.toolchain()) {
    return;
  }
  for (const Simulation& simulation : evidence.simulations) {
    std::map<Index, Cause> causes;       // of the strangers so far, by object
    std::set<const Component*> reported; // one finding stands for a library and its parts
    for (const Object* object : simulation.objects()) {
      const std::string name = simulation.cuda_name_of(*object);
      if (!is_pinned(name) || is_private_copy(object->path) || object->request == 0
          || is_for_other_cuda(evidence, simulation.role_of(*object))
          || evidence.library(*object).is_pinned_build) {
        continue;
      }
      Finding finding = describe(evidence, {simulation, *object, name, evidence.pinned_file(name)});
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
