// lock-drift, in a companion

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// A request that loads the file: one that the command reaches, if there is any.
std::optional<RequestInProcess> use_of(const Evidence& evidence, const std::string& real_path)
{
  std::optional<RequestInProcess> found;
  for (const RequestInProcess& use : all_requests(evidence)) {
    if (use.object && use.object->real_path == real_path
        && (!found || (!reaches(evidence, found->role) && reaches(evidence, use.role)))) {
      found.emplace(use);
    }
  }
  return found;
}

// Of several builds of one library, the first whose wheel is not installed as it was locked.
const LockedCompanion* build_to_restore(const Evidence& evidence, const std::string& soname)
{
  const LockedCompanion* chosen = nullptr;
  for (const LockedCompanion& companion : evidence.lock.entry->companions) {
    if (library_stem(companion.soname) == library_stem(soname)
        && (!chosen
            || (has_locked_wheel(evidence, *chosen) && !has_locked_wheel(evidence, companion)))) {
      chosen = &companion;
    }
  }
  return chosen;
}

// What else this file breaks is a symptom. But the fix for a package's absent wheels would replace
// this fault's, so that cause is shared only where it brings the locked wheel back.
Cause cause_of(const Evidence& evidence, const LockedLibrary& locked, const Object& object)
{
  const Cause cause = cause_in(evidence, object.real_path);
  const bool leads_elsewhere = cause.kind == Cause::Kind::requirements
                               && !contains(evidence.absent_wheels.at(cause.subject),
                                            locked.package + "==" + locked.version);
  return leads_elsewhere ? Cause() : cause;
}

} // namespace

const Package* installed_wheel(const Evidence& evidence, const LockedCompanion& companion)
{
  return companion.source == Package::Source::pypi
             ? installed_distribution(evidence, companion.library.package)
             : nullptr;
}

bool has_locked_wheel(const Evidence& evidence, const LockedCompanion& companion)
{
  const Package* installed = installed_wheel(evidence, companion);
  return installed && installed->version == companion.library.version;
}

void add_companion_drift(const Evidence& evidence, Faults& faults)
{
  for (const auto& [real_path, line] : evidence.drift.in_companions) {
    const std::optional<RequestInProcess> use = use_of(evidence, real_path);
    const LockedCompanion* locked =
        use ? build_to_restore(evidence, use->simulation.cuda_name_of(*use->object)) : nullptr;
    if (!locked) {
      continue;
    }
    const Fault fault{
        Code::lock_drift, Severity::error,
        sformat("{} differs from {}\n{}", locked->soname, evidence.lock.path, line),
        LockFault{LockFault::other_companion,
                  static_cast<size_t>(locked - evidence.lock.entry->companions.data()),
                  evidence.file_of(use->simulation, *use->object)},
        cause_of(evidence, locked->library, *use->object)};
    // Without a command, the question is about the whole environment.
    faults.push_back(evidence.command ? in_package(evidence, use->role, fault) : fault);
  }
}

} // namespace cuenv
