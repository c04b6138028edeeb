// lock-drift, in a companion

#include "judge/companions.hpp"

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/fixes.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The request that loads a drifted file.
struct Use {
  const Object& object() const { return simulation->object_at(request->object); }
  const Role& role() const { return simulation->role_of(*request); }

  const Simulation* simulation = nullptr;
  const Request* request = nullptr;
};

// One that the command reaches, if there is any.
std::optional<Use> use_for(const Evidence& evidence, const std::string& real_path)
{
  std::optional<Use> found;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      const Use use{&simulation, request};
      if (request->object != k_no_index && use.object().real_path == real_path
          && (!found || (!reaches(evidence, found->role()) && reaches(evidence, use.role())))) {
        found = use;
      }
    }
  }
  return found;
}

// Null unless the companion came in a wheel that the environment has, in whichever version.
const Package* installed_wheel(const Evidence& evidence, const LockedCompanion& companion)
{
  return evidence.python && companion.source == Package::Source::pypi
             ? find_package(evidence.python->distributions, companion.library.package)
             : nullptr;
}

bool has_locked_wheel(const Evidence& evidence, const LockedCompanion& companion)
{
  const Package* installed = installed_wheel(evidence, companion);
  return installed && installed->version == companion.library.version;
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

// No other name from a lock is put into an installer's command.
bool is_from_nvidias_wheel(const LockedCompanion& companion)
{
  const std::string& name = companion.library.package;
  return companion.source == Package::Source::pypi
         && (name.starts_with("nvidia-") || name.starts_with("tensorrt")
             || is_wheel_of(name, "cutensor"));
}

// Whether the file would load even with the locked wheel in its place.
bool goes_before_wheel(const Use& use, const Package* wheel)
{
  const Object& object = use.object();
  if (wheel
      && (is_within(object.path, dir_name(wheel->record))
          || is_within(object.real_path, dir_name(wheel->record)))) {
    return false;
  }
  const Via via = use.simulation->request_for(object).via;
  return via == Via::preload || via == Via::library_path;
}

Fix by_restoring_companion(const Evidence& evidence, const LockedCompanion& locked, const Use& use)
{
  const LockedLibrary& library = locked.library;
  const bool is_in_front = goes_before_wheel(use, installed_wheel(evidence, locked));
  if (is_in_front && has_locked_wheel(evidence, locked)) {
    return by_avoiding(evidence, *use.simulation, use.object());
  }
  if (library.package.empty() || !evidence.python) {
    return Fix::by_hand(Manual::project,
                        sformat("put the directory of the locked build of {} first in library_path",
                                locked.soname))
        .then(ByHand{Manual::shell, sformat("see that no RPATH or LD_PRELOAD leads to {}",
                                            use.object().real_path)});
  }
  Fix fix;
  if (is_from_nvidias_wheel(locked)) {
    fix = by_reinstalling(evidence, {.name = library.package, .version = library.version});
  } else if (locked.source == Package::Source::conda && !evidence.supplies.condas.empty()) {
    const std::string build = locked.package_build.empty() ? "" : "=" + locked.package_build;
    fix = by_changing(evidence.supplies.condas[0],
                      {.install = {sformat("{}=={}{}", library.package, library.version, build)}});
  } else {
    fix = Fix::by_hand(Manual::build,
                       sformat("install {} {} again, from where it came when the lock was made",
                               library.package, library.version));
  }
  // A conda prefix's own lib/ is often on the library path.
  return is_in_front && !is_within(use.object().path, evidence.python->prefix)
             ? fix.then(by_avoiding(evidence, *use.simulation, use.object()))
             : fix;
}

// What else this file breaks is a symptom. But the fix for a package's absent wheels would replace
// this finding's, so that cause is shared only where it brings the locked wheel back.
Cause cause_of(const Evidence& evidence, const LockedLibrary& locked, const Object& object)
{
  const Cause cause = cause_in(evidence, object.real_path);
  const bool leads_elsewhere = cause.kind == Cause::Kind::requirements
                               && !contains(evidence.absent_wheels.at(cause.subject),
                                            locked.package + "==" + locked.version);
  return leads_elsewhere ? Cause() : cause;
}

} // namespace

void add_companion_drift(const Evidence& evidence, Findings& findings)
{
  for (const auto& [real_path, line] : evidence.drift.in_companions) {
    const std::optional<Use> use = use_for(evidence, real_path);
    const LockedCompanion* locked =
        use ? build_to_restore(evidence, use->simulation->cuda_name_of(use->object())) : nullptr;
    if (!locked) {
      continue;
    }
    // `cuenv lock` is given no program, so it sees only what the profile and its Python load.
    const std::string by_locking =
        sformat("to accept this library instead, {}{}",
                evidence.command && !evidence.python
                    ? "make it the one that the profile's Python and libraries load, and "
                    : "",
                Fix::by(UpdateLock{evidence.profile.name}).text());
    const Finding finding{
        Code::lock_drift, Severity::error,
        sformat("{} differs from {}\n{}", locked->soname, evidence.lock.path, line),
        by_restoring_companion(evidence, *locked, *use).noting(by_locking),
        cause_of(evidence, locked->library, use->object())};
    // Without a command, the question is about the whole environment.
    findings.push_back(evidence.command ? in_package(evidence, use->role(), finding) : finding);
  }
}

} // namespace cuenv
