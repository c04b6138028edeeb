#pragma once

#include "gpu/smoke_cache.hpp"
#include "plan/plan.hpp"

namespace cuenv {

struct SmokeOptions {
  bool may_reuse = false; // an earlier pass, and the model's word that there is no driver
  bool all_devices = false;
  bool stress = false;
  bool is_driver_alone = false; // in the user's own environment, and with no toolchain
  std::function<void(const std::string& stage, const std::string& device)> on_stage;
};

// What the probe says in the plan's environment, with the plan's cuBLAS and cuDNN.
SmokeAnswer ask_probe(Host& host, const Plan& plan, const Machine& machine,
                      const SmokeOptions& options);
// This machine with its driver and its GPUs, whatever toolchain there is or is not.
Machine see_machine(Host& host, const Environment& environment, int timeout_seconds);

} // namespace cuenv
