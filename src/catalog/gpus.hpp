#pragma once

#include "version/version.hpp"

// Which GPUs CUDA and cuDNN support, from catalog/gpus.toml. A compute capability is written as one
// number: 86 for 8.6.

namespace cuenv {

// GPUs that CUDA has treated alike.
struct GpuFamily {
  std::vector<int> capabilities;
  Version first_cuda;
  Version last_cuda;  // unknown while the newest runs on them
  Version last_cudnn; // the same
};

const std::vector<GpuFamily>& gpu_families();
// Null for a capability that is not listed.
const GpuFamily* family_of(int capability);

// The least and the greatest that a CUDA release supports; 0 for one that is older than all.
int oldest_capability(const Version& cuda);
int newest_capability(const Version& cuda);
// Whether a capability lies between those two.
bool builds_for(const Version& cuda, int capability);

} // namespace cuenv
