// The fix for what differs from cuenv.lock, or is not in it.

#include "fix/faults/faults.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Fix by_restoring_libraries(const FixContext& context)
{
  const Evidence& evidence = context.evidence;
  const Toolchain* toolchain = evidence.toolchain();
  const bool is_in_environment = !evidence.drift.in_wheels.empty()
                                 || (toolchain && toolchain->cuda.source == Source::environment);
  Strings wheels;
  for (const Package& package : evidence.lock.entry->packages) {
    if (package.source == Package::Source::pypi) {
      wheels.push_back(package.name + "==" + package.version);
    }
  }
  return is_in_environment && !wheels.empty() ? by_installing(context, wheels)
                                              : by_installing_toolchain(context);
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
bool goes_before_wheel(const Simulation& simulation, const Object& object, const Package* wheel)
{
  if (wheel
      && (is_within(object.path, dir_name(wheel->record))
          || is_within(object.real_path, dir_name(wheel->record)))) {
    return false;
  }
  const Via via = simulation.request_for(object).via;
  return via == Via::preload || via == Via::library_path;
}

Fix by_restoring_companion(const FixContext& context, const LockedCompanion& locked,
                           LoadedFile file)
{
  const Evidence& evidence = context.evidence;
  const auto [simulation, object] = evidence.at(file);
  const LockedLibrary& library = locked.library;
  const bool is_in_front = goes_before_wheel(simulation, object, installed_wheel(evidence, locked));
  if (is_in_front && has_locked_wheel(evidence, locked)) {
    return by_avoiding(context, file);
  }
  if (library.package.empty() || !evidence.python) {
    return Fix::by_hand(Manual::project,
                        sformat("put the directory of the locked build of {} first in library_path",
                                locked.soname))
        .then(ByHand{Manual::shell,
                     sformat("see that no RPATH or LD_PRELOAD leads to {}", object.real_path)});
  }
  Fix fix;
  if (is_from_nvidias_wheel(locked)) {
    fix = by_reinstalling(context, {.name = library.package, .version = library.version});
  } else if (locked.source == Package::Source::conda && !context.condas.empty()) {
    const std::string build = locked.package_build.empty() ? "" : "=" + locked.package_build;
    fix = by_changing(context.condas[0],
                      {.install = {sformat("{}=={}{}", library.package, library.version, build)}});
  } else {
    fix = Fix::by_hand(Manual::build,
                       sformat("install {} {} again, from where it came when the lock was made",
                               library.package, library.version));
  }
  // A conda prefix's own lib/ is often on the library path.
  return is_in_front && !is_within(object.path, evidence.python->prefix)
             ? fix.then(by_avoiding(context, file))
             : fix;
}

} // namespace

Fix fix_for(const FixContext& context, const LockFault& fault)
{
  const Evidence& evidence = context.evidence;
  Fix by_locking = Fix::by(UpdateLock{evidence.profile.name});
  switch (fault.kind) {
  case LockFault::no_entry:
    return by_locking;
  case LockFault::other_libraries:
    return by_restoring_libraries(context).noting("to accept these libraries instead, "
                                                  + by_locking.text());
  case LockFault::other_compiler:
    return by_getting_compiler(context).noting("to accept this one instead, " + by_locking.text());
  case LockFault::other_companion:
    // `cuenv lock` is given no program, so it sees only what the profile and its Python load.
    return by_restoring_companion(context, evidence.lock.entry->companions[fault.companion],
                                  fault.file)
        .noting(sformat("to accept this library instead, {}{}",
                        evidence.command && !evidence.python
                            ? "make it the one that the profile's Python and libraries load, and "
                            : "",
                        by_locking.text()));
  }
  return {};
}

} // namespace cuenv
