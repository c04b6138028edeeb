#pragma once

#include "observe/evidence.hpp"
#include "plan/plan.hpp"

namespace cuenv {

// The fourth stage: all that can be seen with no GPU and nothing run.
Evidence observe(Host& host, const Plan& plan);
// Only the toolchain and the lock, for those who stop at the environment.
Evidence observe_toolchain(Host& host, const Intent& intent, const Selection& selection);

// Each of these makes a new body of evidence from an earlier one.

// With the probe's answer, and what matters only once there is a device to run on.
Evidence with_probe_report(Host& host, Evidence evidence, const ProbeReport& report);
// With the command's imports followed further, which is worth its cost once there is a fault to
// place.
Evidence with_all_imports(Host& host, Evidence evidence, const Plan& plan);
// With what a real Python did with them.
Evidence with_tried_imports(Evidence evidence, TriedImports tried);

// For a probe that has been kept from a stranger's code, and so from the job's own driver.
Evidence with_driver(Evidence evidence, Driver driver, std::string caveat);

} // namespace cuenv
