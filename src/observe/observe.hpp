#pragma once

#include "observe/evidence.hpp"
#include "plan/plan.hpp"

namespace cuenv {

// The fourth stage: all that can be seen with no GPU and nothing run.
Evidence observe(Host& host, const Plan& plan);
// Only the toolchain and the lock, for those who stop at the environment.
Evidence observe_toolchain(Host& host, const Intent& intent, const Selection& selection);

// Adds the probe's answer, and what matters only once there is a device to run on.
void observe_probe(Host& host, const ProbeReport& report, Evidence& evidence);
// Follows the command's imports further, which is worth its cost once there is a fault to place.
void observe_reach(Host& host, const Plan& plan, Evidence& evidence);
// Finds out, up to `extent`, what a fix can work with. That too waits until there is a fault.
void observe_supplies(Host& host, const Intent& intent, const Selection& selection,
                      Supplies::Extent extent, Evidence& evidence);

} // namespace cuenv
