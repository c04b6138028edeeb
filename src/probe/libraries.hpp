#pragma once

#include "probe/api.hpp"
#include "probe/report.hpp"

namespace cuenv::probe {

// Each opens a library and finds its functions, or fails the stage.
bool load(const Stage& stage, const char* name, DriverApi& api);
bool load(const Stage& stage, const char* name, CublasApi& api);
bool load(const Stage& stage, const char* name, CudnnApi& api);
// Leaves null the functions that an older NVML lacks.
bool load(const Stage& stage, const char* name, NvmlApi& api);

} // namespace cuenv::probe
