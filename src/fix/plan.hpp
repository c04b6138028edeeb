#pragma once

#include "fix/finding.hpp"
#include "observe/evidence.hpp"

// The fixes of several findings as one list of actions, with no contradiction in it.

namespace cuenv {

class Steps {
public:
  // Takes a fix up to its first step by hand. False, with nothing taken, if it starts with one or
  // is at odds with what is there.
  bool add(const Fix& fix);
  // The profile first, then the packages, other commands, the toolchain and the lock.
  std::vector<Action> actions() const;

private:
  bool add(const SetProfileKey& setting);
  bool add(const ChangePackages& change);

  std::vector<SetProfileKey> m_settings;
  std::vector<ChangePackages> m_changes; // one for each environment and kind of package
  std::vector<Action> m_commands;
  std::optional<InstallToolchain> m_install;
  std::optional<UpdateLock> m_update;
};

struct FixPlan {
  std::vector<Action> actions;
  Findings addressed;
  Findings left; // the errors and warnings that the actions are not for
};

// A fix is for the errors, and for the warnings about what the command uses, or about the whole
// environment where there is no command.
bool is_wanted(const Evidence& evidence, const Finding& finding);

FixPlan plan_for(const Evidence& evidence, const Findings& findings);

} // namespace cuenv
