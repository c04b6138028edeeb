#include "fix/findings.hpp"

#include "fix/faults/faults.hpp"
#include "fix/suspects.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Fix fix_for(const FixContext& /*context*/, std::monostate /*no detail*/)
{
  return {};
}

bool leaves_lock(const LockEntry& lock, const ChangePackages& change)
{
  std::map<std::string, std::string> versions;
  for (const Package& package : lock.packages) {
    versions[normalize_package_name(package.name)] = package.version;
  }
  for (const LockedCompanion& companion : lock.companions) {
    versions[normalize_package_name(companion.library.package)] = companion.library.version;
  }
  return std::ranges::any_of(change.install, [&](const std::string& word) {
    const std::optional<Requirement> wanted = Requirement::parse(word);
    return wanted && versions.contains(wanted->name())
           && wanted->admits(versions[wanted->name()]) == false;
  });
}

// Where the locked release is itself the fault, the lock has to move with the fix. Otherwise the
// next fix would put that release back. Drift is settled first, so that none is locked unseen.
void move_lock_along(const Evidence& evidence, const ToMend& findings)
{
  if (!evidence.lock.entry || find_by(findings, &Finding::code, Code::lock_drift)) {
    return;
  }
  for (Finding* finding : findings) {
    const auto* change = finding->fix.first<ChangePackages>();
    if (change && leaves_lock(*evidence.lock.entry, *change) && !finding->fix.first<UpdateLock>()) {
      finding->fix = finding->fix.then(UpdateLock{evidence.profile.name});
    }
  }
}

void revise(const FixContext& context, Findings& findings)
{
  ToMend to_mend;
  for (Finding& finding : findings) {
    if (finding.is_to_be_mended()) {
      to_mend.push_back(&finding);
    }
  }
  if (to_mend.empty()) {
    return; // before the long table of builds is read
  }
  revise_for_lost_files(context, to_mend);
  if (context.evidence.python) {
    revise_for_wheels(context, to_mend);
    revise_for_extensions(context, to_mend);
    revise_for_frameworks(context, to_mend);
    move_lock_along(context.evidence, to_mend);
  }
}

// Whichever rule has noticed that a package lacks its wheels, they are named once.
void name_absent_wheels(const Evidence& evidence, Finding& finding)
{
  const std::string& package = finding.cause.subject;
  const Strings& wheels = evidence.absent_wheels.at(package);
  finding.message += sformat("\n{} requires {}, which {} not installed", package,
                             summarize(wheels, 3), wheels.size() == 1 ? "is" : "are");
}

} // namespace

Fix own_fix_for(const FixContext& context, const Fault& fault)
{
  if (fault.cause.kind == Cause::Kind::requirements) {
    return by_installing_absent_wheels(context, fault.cause.subject);
  }
  return std::visit([&](const auto& detail) { return fix_for(context, detail); }, fault.detail);
}

Findings findings_for(const FixContext& context, const Faults& faults)
{
  Findings findings;
  for (const Fault& fault : faults) {
    findings.push_back({fault, own_fix_for(context, fault)});
  }
  revise(context, findings);
  findings = merge_by_cause(std::move(findings));
  for (Finding& finding : findings) {
    if (finding.cause.kind == Cause::Kind::requirements) {
      name_absent_wheels(context.evidence, finding);
    }
    if (!finding.fix.is_automatic() && Suspects::of(context.evidence, finding)) {
      finding.fix = finding.fix.noting("`cuenv fix` looks for releases that work");
    }
  }
  return findings;
}

} // namespace cuenv
