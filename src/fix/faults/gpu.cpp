// The fix for a GPU that is hidden, that the code is not built for, or that fails its test.

#include "catalog/gpus.hpp"
#include "catalog/libraries.hpp"
#include "fix/faults/faults.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr const char* k_show_doctor = "if that fails too, show `cuenv doctor` to the administrator";

Fix by_downgrading_cudnn(const FixContext& context, int capability)
{
  const Toolchain& toolchain = *context.evidence.toolchain();
  const Installation& cudnn = *toolchain.cudnn;
  const Machine machine{.devices = {Device{.capability = capability}}};
  const Version& least = context.evidence.selection.pin.least_cudnn;
  if (last_cudnn_for(machine) < least.first(2)) {
    return Fix::by_hand(Manual::build, sformat("use a build for cuDNN {} or older",
                                               last_cudnn_for(machine).text()));
  }
  const std::string range = cudnn_range(machine, least ? least : cudnn.version.first(1));
  if (cudnn.is_environments_wheel()) {
    return by_installing(context, {wheel_name("cudnn", toolchain.cuda.version[0]) + range});
  }
  for (const CondaEnvironment& conda : context.condas) {
    if (cudnn.source == Source::environment && cudnn.root == conda.records.prefix) {
      return by_changing(conda, {.install = {"cudnn" + range}});
    }
  }
  return by_pinning_cudnn(context, range);
}

Fix by_allowing_jit(const Evidence& evidence)
{
  const std::string& variable = evidence.ptx_jit.disabled_by;
  return variable.empty() ? by_answering_status(find_where(evidence.probe_results, lacks_jit)->code)
                          : Fix::by_hand(Manual::shell, "unset " + variable);
}

// The driver has just run a kernel, so it is the library that takes its time.
Fix by_waiting_for_library(const Evidence& evidence)
{
  const std::string& forced_by = evidence.ptx_jit.forced_by;
  if (!forced_by.empty()) {
    return Fix::by_hand(Manual::shell, sformat("unset {}, which makes the driver compile the "
                                               "library's kernels anew",
                                               forced_by))
        .noting("or raise smoke_timeout in the profile");
  }
  return Fix::by_hand(Manual::project,
                      "raise smoke_timeout in the profile: a first use is slow on a network file "
                      "system, and on a GPU that is newer than the library")
      .noting("on such a GPU, CUDA_CACHE_MAXSIZE=4294967296 keeps the compiled kernels");
}

} // namespace

Fix fix_for(const FixContext& context, const GpuFault& fault)
{
  const Evidence& evidence = context.evidence;
  const GpuFamily* family = family_of(fault.capability);
  const std::string other_build = sformat("or use a build with sm_{}", fault.capability);
  switch (fault.kind) {
  case GpuFault::hidden_by_shell:
    return Fix::by_hand(Manual::shell,
                        "unset CUDA_VISIBLE_DEVICES, or set it to an index from `nvidia-smi -L`")
        .noting("under Slurm, ask for --gres=gpu:1");
  case GpuFault::hidden_by_script:
    return Fix::by_hand(Manual::project, "take that line out")
        .noting("if the job is meant for the CPU, pass `--gpu off`");
  case GpuFault::misnamed_by_script:
    return Fix::by_hand(Manual::project, "change it there to an index from `nvidia-smi -L`");
  case GpuFault::dropped_by_cuda:
    return Fix::by_hand(Manual::build, family ? sformat("use a build for CUDA {} or older",
                                                        family->last_cuda.text())
                                              : "use a build for an older CUDA");
  case GpuFault::dropped_by_cudnn:
    return by_downgrading_cudnn(context, fault.capability);
  case GpuFault::no_kernels:
    return Fix::by_hand(Manual::build,
                        fault.package.empty()
                            ? sformat("build it with `nvcc -arch=sm_{}`", fault.capability)
                            : sformat("install a build of {} that includes sm_{}", fault.package,
                                      fault.capability));
  case GpuFault::ptx_too_new:
    return by_upgrading_driver({}).noting(other_build);
  case GpuFault::only_ptx:
    return by_allowing_jit(evidence).noting(other_build);
  case GpuFault::no_jit:
    return by_allowing_jit(evidence);
  case GpuFault::library_unsupported:
    return Fix::by_hand(Manual::project, "pin a CUDA and a cuDNN that support this GPU");
  case GpuFault::library_failed:
    return Fix::by_hand(
               Manual::diagnosis,
               "try another toolchain, as with `cuenv install cuda124` and `cuenv smoke cuda124`")
        .noting(k_show_doctor);
  case GpuFault::library_slow:
    return by_waiting_for_library(evidence);
  case GpuFault::timed_out:
    return Fix::by_hand(Manual::diagnosis, "check that `nvidia-smi` answers")
        .noting("if the machine is only slow, raise smoke_timeout in the profile");
  case GpuFault::wrong_result:
    return Fix::by_asking("check the GPU with `nvidia-smi` and `dmesg | grep -i xid`");
  case GpuFault::failed:
    return Fix::by_hand(Manual::diagnosis,
                        "try `cuenv smoke` without LD_PRELOAD, a profiler or a debugger")
        .noting(k_show_doctor);
  }
  return {};
}

} // namespace cuenv
