#pragma once

#include "gpu/smoke_cache.hpp"
#include "judge/judge.hpp"
#include "launch/probe.hpp"
#include "plan/plan.hpp"

// The stages, chained. Each command takes the chain that ends where it has what it needs.

namespace cuenv {

// The stages as far as the toolchain, and what is wrong with that. Nothing is written.
struct Choice {
  Intent intent;
  Selection selection; // unlike the copy in the evidence, it keeps the variables of its search
  Evidence evidence;
  Findings findings;
};

Choice choose_toolchain(Host& host, const LaunchRequest& request);

// All the stages.
struct Verdict {
  Plan plan;
  Evidence evidence;
  Findings findings;
  SmokeAnswer smoke; // blank until `with_smoke`
  bool has_followed_imports = false;
};

// All that needs no GPU.
Verdict check(Host& host, const LaunchRequest& request);
// The same for each of the request's machines in turn, or for this one if it names none.
std::vector<Verdict> check_on_each(Host& host, LaunchRequest request);

// The verdict, judged again with the probe's answer among the evidence.
Verdict with_smoke(Host& host, Verdict verdict, const SmokeOptions& options);

// The same for a command that only looks. Where the job's environment has a stranger's code in it,
// the driver is tested without that, and a note says so.
Verdict with_cautious_smoke(Host& host, Verdict verdict, const SmokeOptions& options);

struct RunOptions {
  bool is_fresh = false;  // no earlier pass of the probe counts
  bool is_forced = false; // the command starts whatever is found
  decltype(SmokeOptions::on_stage) on_stage;
};

struct Decision {
  Verdict verdict;
  bool is_refused = false;
  bool is_repeatable = false; // it holds while the host's journal and the smoke's ticket do
};

// Whether `cuenv run` starts the command.
Decision decide(Host& host, const LaunchRequest& request, const RunOptions& options);

} // namespace cuenv
