#pragma once

#include "gpu/smoke_cache.hpp"
#include "judge/judge.hpp"
#include "launch/probe.hpp"
#include "plan/plan.hpp"

// The stages up to the rules, chained.

namespace cuenv {

// A body of evidence, and what the rules find in it.
struct Diagnosis {
  Plan plan;
  Evidence evidence;
  Faults faults;
  SmokeAnswer smoke; // blank until `with_smoke`
};

// All that needs no GPU.
Diagnosis diagnose(Host& host, const LaunchRequest& request);

// A new diagnosis, with what the job's own Python has done with the job's imports, if anything.
Diagnosis with_imports(Host& host, Diagnosis earlier, const std::optional<TriedImports>& tried);

// A new diagnosis, with the probe's answer among the evidence.
Diagnosis with_smoke(Host& host, Diagnosis earlier, const SmokeOptions& options);
// The same for a command that only looks. Where the job's environment has a stranger's code in it,
// the driver is tested without that, and a note says so.
Diagnosis with_cautious_smoke(Host& host, Diagnosis earlier, const SmokeOptions& options);

} // namespace cuenv
