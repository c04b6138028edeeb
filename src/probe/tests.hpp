#pragma once

#include "probe/api.hpp"
#include "probe/report.hpp"

// Each runs on the current context, holds the result against the host's, and ends its stage.

namespace cuenv::probe {

// True, too, where it fails only because the driver cannot compile PTX: the libraries may not need
// to.
bool test_kernel(const DriverApi& driver, const Stage& stage);
// The product of two square matrices.
bool test_sgemm(const DriverApi& driver, const Stage& stage, const char* library, int size);
// `rounds` convolutions of a square image.
bool test_convolution(const DriverApi& driver, const Stage& stage, const char* library, int size,
                      int rounds);
bool test_large_allocation(const DriverApi& driver, const Stage& stage);
bool test_leaks(const DriverApi& driver, const Stage& stage);

// Through NVML: each GPU's utilisation and the processes that hold it.
void report_usage();

} // namespace cuenv::probe
