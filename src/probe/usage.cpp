#include "probe/libraries.hpp"
#include "probe/tests.hpp"

namespace cuenv::probe {
namespace {

constexpr unsigned k_most_processes = 1024;

// A function that this NVML lacks only fails.
template <typename Function, typename... Arguments>
int call(Function* function, Arguments... arguments)
{
  return function ? function(arguments...) : k_not_loadable;
}

bool report_processes(decltype(NvmlApi::nvmlDeviceGetComputeRunningProcesses) list, Handle device,
                      unsigned index)
{
  static NvmlProcess processes[k_most_processes];
  unsigned listed = k_most_processes;
  const bool ok = call(list, device, &listed, +processes) == 0;
  for (unsigned at = 0; ok && at < listed; ++at) {
    record(k_process, "%u\t%u\t%lld", index, processes[at].pid,
           static_cast<long long>(processes[at].used_memory));
  }
  return ok;
}

} // namespace

void report_usage()
{
  const Stage stage(k_stage_load, -1);
  NvmlApi nvml;
  unsigned count = 0;
  if (!load(stage, "libnvidia-ml.so.1", nvml) || !stage.check(call(nvml.nvmlInit), "nvmlInit")
      || !stage.check(call(nvml.nvmlDeviceGetCount, &count), "nvmlDeviceGetCount")) {
    return;
  }
  for (unsigned index = 0; index < count; ++index) {
    Handle device = nullptr;
    if (call(nvml.nvmlDeviceGetHandleByIndex, index, &device) != 0) {
      continue;
    }
    char name[96] = {};
    call(nvml.nvmlDeviceGetName, device, +name, static_cast<unsigned>(sizeof(name) - 1));
    NvmlUtilization rates{};
    const bool is_known = call(nvml.nvmlDeviceGetUtilizationRates, device, &rates) == 0;
    record(k_gpu, "%u\t%s\t%d", index, name, is_known ? static_cast<int>(rates.gpu) : -1);
    if (!report_processes(nvml.nvmlDeviceGetComputeRunningProcesses, device, index)) {
      record(k_unlisted, "%u", index);
    }
    report_processes(nvml.nvmlDeviceGetMPSComputeRunningProcesses, device, index);
  }
  stage.pass();
}

} // namespace cuenv::probe
