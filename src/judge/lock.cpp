// lock-drift

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr size_t k_most_lines = 12;

void check_locked_toolchain(const Evidence& evidence, Faults& faults)
{
  if (!evidence.lock.entry) {
    if (evidence.toolchain() && evidence.lock.is_expected) {
      faults.push_back({Code::lock_drift, Severity::warning,
                        sformat("{} has no entry for profile {} on {}", evidence.lock.path,
                                evidence.profile.name, platform_name()),
                        LockFault{LockFault::no_entry}});
      faults.back().is_tolerable = true;
    }
    return;
  }
  Strings lines = evidence.drift.in_wheels;
  append(lines, evidence.drift.in_toolchain);
  if (lines.empty()) {
    return;
  }
  if (lines.size() > k_most_lines) {
    lines[k_most_lines] = sformat("and {} more", lines.size() - k_most_lines);
    lines.resize(k_most_lines + 1);
  }
  faults.push_back(
      {Code::lock_drift, Severity::error,
       sformat("the libraries differ from {}\n{}", evidence.lock.path, join(lines, "\n")),
       LockFault{LockFault::other_libraries}});
}

void check_locked_compiler(const Evidence& evidence, Faults& faults)
{
  const std::optional<Nvcc>& own = evidence.compiler.own;
  if (!evidence.profile.compiler || !evidence.lock.entry || !own
      || !evidence.toolchain()->lacks_for_building.empty()) {
    return;
  }
  const std::optional<LockedCompiler>& locked = evidence.lock.entry->compiler;
  if (!locked) {
    faults.push_back(
        {.code = Code::lock_drift,
         .severity = Severity::warning,
         .message = sformat("{} has no compiler for profile {} on {}", evidence.lock.path,
                            evidence.profile.name, platform_name()),
         .detail = LockFault{LockFault::no_entry},
         .is_tolerable = true});
  } else if (own->release && own->release.text() != locked->version) {
    faults.push_back({Code::lock_drift, Severity::error,
                      sformat("the compiler differs from {}\nnvcc: locked {}, found {} at {}",
                              evidence.lock.path, locked->version, own->release.text(), own->path),
                      LockFault{LockFault::other_compiler}});
  }
}

} // namespace

void check_lock(const Evidence& evidence, Faults& faults)
{
  check_locked_toolchain(evidence, faults);
  check_locked_compiler(evidence, faults);
  add_companion_drift(evidence, faults);
}

} // namespace cuenv
