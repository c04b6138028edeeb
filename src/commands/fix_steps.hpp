#pragma once

#include "commands/fix.hpp"
#include "fix/undo/recorder.hpp"

namespace cuenv {

// Carries out the actions of a plan that the user has agreed to, and throws if one fails. `verdict`
// is what the plan was made from. Not every installer can say beforehand what it will replace, so
// it returns each build of the user's own that went although the plan had not named it.
Inventory apply_plan(Host& host, const Verdict& verdict, const PreviewedPlan& plan,
                     const LaunchRequest& request, const FixOptions& options, Recorder& recorder);

// The request with its project's files as they are now.
LaunchRequest reread(Host& host, LaunchRequest request);

} // namespace cuenv
