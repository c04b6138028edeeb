// lock-drift

#include "judge/companions.hpp"
#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr size_t k_most_lines = 12;

void check_locked_toolchain(const Evidence& evidence, Findings& findings)
{
  const Toolchain* toolchain = evidence.toolchain();
  const Fix by_locking = Fix::by(UpdateLock{evidence.profile.name});
  if (!evidence.lock.entry) {
    if (toolchain && evidence.lock.is_expected) {
      findings.push_back({Code::lock_drift, Severity::warning,
                          sformat("{} has no entry for profile {} on {}", evidence.lock.path,
                                  evidence.profile.name, platform_name()),
                          by_locking});
      findings.back().is_tolerable = true;
    }
    return;
  }
  const LockEntry& entry = *evidence.lock.entry;
  Strings lines = evidence.drift.in_wheels;
  const bool is_in_environment =
      !lines.empty() || (toolchain && toolchain->cuda.source == Source::environment);
  append(lines, evidence.drift.in_toolchain);
  if (lines.empty()) {
    return;
  }
  if (lines.size() > k_most_lines) {
    lines[k_most_lines] = sformat("and {} more", lines.size() - k_most_lines);
    lines.resize(k_most_lines + 1);
  }
  Strings wheels;
  for (const Package& package : entry.packages) {
    if (package.source == Package::Source::pypi) {
      wheels.push_back(package.name + "==" + package.version);
    }
  }
  const Fix restore = is_in_environment && !wheels.empty() ? by_installing(evidence, wheels)
                                                           : by_installing_toolchain(evidence);
  findings.push_back(
      {Code::lock_drift, Severity::error,
       sformat("the libraries differ from {}\n{}", evidence.lock.path, join(lines, "\n")),
       restore.noting(sformat("to accept these libraries instead, {}", by_locking.text()))});
}

void check_locked_compiler(const Evidence& evidence, Findings& findings)
{
  const std::optional<Nvcc>& own = evidence.compiler.own;
  if (!evidence.profile.compiler || !evidence.lock.entry || !own
      || !evidence.toolchain()->lacks_for_building.empty()) {
    return;
  }
  const Fix by_locking = Fix::by(UpdateLock{evidence.profile.name});
  const std::optional<LockedCompiler>& locked = evidence.lock.entry->compiler;
  if (!locked) {
    findings.push_back(
        {.code = Code::lock_drift,
         .severity = Severity::warning,
         .message = sformat("{} has no compiler for profile {} on {}", evidence.lock.path,
                            evidence.profile.name, platform_name()),
         .fix = by_locking,
         .is_tolerable = true});
  } else if (own->release && own->release.text() != locked->version) {
    findings.push_back(
        {Code::lock_drift, Severity::error,
         sformat("the compiler differs from {}\nnvcc: locked {}, found {} at {}",
                 evidence.lock.path, locked->version, own->release.text(), own->path),
         by_getting_compiler(evidence).noting(
             sformat("to accept this one instead, {}", by_locking.text()))});
  }
}

} // namespace

void check_lock(const Evidence& evidence, Findings& findings)
{
  check_locked_toolchain(evidence, findings);
  check_locked_compiler(evidence, findings);
  add_companion_drift(evidence, findings);
}

} // namespace cuenv
