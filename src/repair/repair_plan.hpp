#pragma once

#include "launch/launch.hpp"
#include "remedy/steps.hpp"
#include "repair/inventory.hpp"

namespace cuenv {

// A remedy, with what it will really do.
struct RepairPlan {
  Remedy remedy;
  std::optional<ProjectFile> profile_file; // as it will be
  std::vector<Difference> differences;
  Strings broken; // each requirement that holds now and will not then, in words
};

// Asks the installers what they would do, and makes each version in the actions exact. Nothing is
// changed. Throws if something is not the user's to change, or an installer finds no way.
RepairPlan plan_repair(Host& host, const Verdict& verdict, Remedy remedy);

// The environment that a file which a command rewrites lies in. Throws if there is none.
std::string environment_holding(const Evidence& evidence, Host& host, const std::string& path);

} // namespace cuenv
