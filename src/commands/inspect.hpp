#pragma once

#include "fix/finding.hpp"
#include "gpu/probe_run.hpp"
#include "gpu/running.hpp"

namespace cuenv {

// One of NVIDIA's libraries in a process, with a word for each thing that is wrong with it.
struct Marked {
  std::string path;
  Strings marks;
};

struct Inspected {
  RunningProcess process;
  Strings frameworks;
  std::vector<Marked> libraries;
  Strings usage; // one line for each GPU on which NVML lists it
  int64_t memory = -1;
};

struct GpuUsage {
  std::optional<bool> uses_gpu; // nothing if it cannot be told
  std::string text;
};

struct Inspection {
  std::vector<Inspected> processes; // the job, then its descendants
  std::vector<GpuUse> gpus;
  GpuUsage usage;
  Findings findings;
};

// Whether a running job uses a GPU, and on which libraries.
Inspection inspect_job(Host& host, int64_t pid);

} // namespace cuenv
