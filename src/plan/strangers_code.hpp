#pragma once

#include "plan/plan.hpp"

// `run`, `trace`, `smoke` and a fix that has been confirmed run the environment's code, as their
// user expects. Any other command may be typed in a fresh clone of a stranger's project. It runs a
// program or loads a library only if the user has chosen it, or has allowed the project. The user
// has chosen what is active, on their PATH, or named on the command line.

namespace cuenv {

bool is_project_allowed(Host& host, const Intent& intent);
// Whether the target's Python may be run. False if there is none.
bool may_run_python(Host& host, const Intent& intent);

// What of a stranger's a process in the plan's environment might load, in words; empty if nothing.
std::string strangers_code_in(Host& host, const Plan& plan);

// The user's own variables, with no more of `wanted` than those that choose a GPU and say how it
// compiles.
Environment users_own_environment(const Intent& intent, const Environment& wanted);

} // namespace cuenv
