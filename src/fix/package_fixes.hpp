#pragma once

#include "fix/context.hpp"
#include "fix/fix.hpp"
#include "judge/blame.hpp"

// Fixes that change an environment's packages, with the tool that the environment has.

namespace cuenv {

// The conda environment of the target's Python, if conda installed this distribution there.
const CondaEnvironment* conda_of(const FixContext& context, const std::string& distribution);
// The one with a package that holds a library; null if there is none.
const CondaEnvironment* conda_holding(const FixContext& context, const std::string& real_path);

// `change`, in the target's Python environment. It is left to a person if a word in it is not
// plain.
Fix by_changing(const FixContext& context, ChangePackages change);
// The same in a conda environment, by conda's names.
Fix by_changing(const CondaEnvironment& conda, ChangePackages change);

enum class Harm { lost, damaged };

// The same release of a distribution again, and nothing else.
Fix by_reinstalling(const FixContext& context, const Package& package, Harm harm = Harm::lost);
// An undamaged copy of a file.
Fix by_restoring(const FixContext& context, const std::string& real_path,
                 Harm harm = Harm::damaged);

// Whether a distribution's requirements still hold once `change` is made.
bool stays(const Evidence& evidence, const std::string& name, const ChangePackages& change);

} // namespace cuenv
