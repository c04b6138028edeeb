#pragma once

#include "commands/check.hpp"

namespace cuenv {

struct RunOptions {
  bool is_fresh = false;  // no earlier pass of the probe counts
  bool is_forced = false; // the command starts whatever is found
  decltype(SmokeOptions::on_stage) on_stage;
};

struct Decision {
  Verdict verdict; // without notes
  bool is_refused = false;
  bool is_repeatable = false; // it holds while the host's journal and the smoke's ticket do
};

// Whether `cuenv run` starts the command.
Decision decide(Host& host, const LaunchRequest& request, const RunOptions& options);

} // namespace cuenv
