#pragma once

#include "commands/check.hpp"

namespace cuenv {

struct SmokeTestOptions {
  SmokeOptions probe;
  bool tests_frameworks = false;
  std::function<void(const Framework&)> on_framework;
};

// `cuenv smoke`. Its findings are those that bear on computing on the GPU, and each framework's own
// test is among the probe's results. A test that did not run has not passed.
Verdict smoke_test(Host& host, LaunchRequest request, const SmokeTestOptions& options);

} // namespace cuenv
