#pragma once

// What cuenv and cuenv-probe say to each other.
//
// The probe takes the options below and writes records to descriptor 3, which keeps them apart from
// whatever NVIDIA's libraries print. A record is one line of tab-separated fields.

namespace cuenv::probe {

constexpr int k_report_fd = 3;

constexpr const char* k_option_all = "--all";       // every device, not the first free one
constexpr const char* k_option_stress = "--stress"; // the long tests too
constexpr const char* k_option_cublas = "--cublas"; // followed by the name to dlopen
constexpr const char* k_option_cudnn = "--cudnn";   // likewise
constexpr const char* k_option_usage = "--usage";   // no tests: report who uses each GPU

constexpr const char* k_begin = "begin";       // stage, device
constexpr const char* k_pass = "pass";         // stage, device, milliseconds, detail
constexpr const char* k_fail = "fail";         // stage, device, code, call, detail
constexpr const char* k_driver = "driver";     // the newest CUDA it runs (12040), its file
constexpr const char* k_device = "device";     // index, name, capability (86), bytes
constexpr const char* k_mapped = "mapped";     // a mapped library
constexpr const char* k_node = "node";         // a device file that is held open
constexpr const char* k_gpu = "gpu";           // index, name, utilisation in per cent or -1
constexpr const char* k_process = "process";   // GPU index, PID, bytes or -1
constexpr const char* k_unlisted = "unlisted"; // GPU index: NVML would not list its processes
constexpr const char* k_done = "done";

constexpr const char* k_stage_load = "load"; // dlopen of the driver
constexpr const char* k_stage_init = "init";
constexpr const char* k_stage_context = "context";
constexpr const char* k_stage_kernel = "kernel";
constexpr const char* k_stage_sgemm = "sgemm";
constexpr const char* k_stage_convolution = "convolution";
constexpr const char* k_stage_allocation = "large-allocation";
constexpr const char* k_stage_large_sgemm = "large-sgemm";
constexpr const char* k_stage_convolutions = "repeated-convolutions";
constexpr const char* k_stage_leak = "leak-check";

// A failure's code is the library's own status, or one of these.
constexpr int k_not_loadable = -1;
constexpr int k_wrong_result = -2;

// The driver's statuses that cuenv or the probe acts on.
constexpr int k_out_of_memory = 2;
constexpr int k_not_initialized = 3;
constexpr int k_device_unavailable = 46;
constexpr int k_no_device = 100;
constexpr int k_invalid_device = 101; // what older drivers say of an exclusive device that is taken
constexpr int k_jit_not_found = 221;
constexpr int k_jit_disabled = 223;
constexpr int k_unknown_error = 999;

} // namespace cuenv::probe
