#pragma once

#include "fix/plan.hpp"
#include "fix/profile_edit.hpp"
#include "gpu/running.hpp"
#include "install/inventory.hpp"
#include "launch/launch.hpp"

namespace cuenv {

// A plan, with what it will really do.
struct PreviewedPlan : FixPlan {
  // Whether a user who has agreed to the one has agreed to the other.
  bool does_the_same_as(const PreviewedPlan& other) const;

  std::optional<ProfileEdit> profile_edit;
  std::vector<Difference> differences;
  bool is_exact = true; // no other package will change
  std::string obstacle; // why the installers can be asked only once the user has agreed
  Strings broken;       // each requirement that holds now and will not then, in words
  Strings built_on;     // the packages that stay, and are built on one that changes
  std::string search;   // in place of actions: the packages of which other releases will be tried
  Strings edited_files; // of the packages that are to change
  Inventory own_builds; // those among them that no index could give back, each with its source
  std::vector<RunningJob> jobs;               // that have those environments' libraries loaded
  std::map<std::string, Inventory> installed; // what it was made for, by the environment's path
};

// Asks the installers what they would do, and makes each version in the actions exact. Nothing is
// changed, and unless the fix `is_confirmed`, none of a stranger's code is run. Throws if something
// is not the user's to change, or an installer finds no way.
PreviewedPlan preview_plan(Host& host, const Diagnosis& diagnosis, FixPlan steps,
                           bool is_confirmed);
// Throws unless the environment at `prefix` is the user's to change.
void expect_own_environment(Host& host, const std::string& prefix);

// Whether the project's files or the packages have changed since the plan was made.
bool is_outdated(const Host& host, const Diagnosis& diagnosis, const PreviewedPlan& plan);

// The environment that a file which a command rewrites lies in. Throws if there is none.
std::string environment_holding(const Evidence& evidence, Host& host, const std::string& path);

} // namespace cuenv
