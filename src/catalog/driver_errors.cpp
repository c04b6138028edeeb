#include "catalog/driver_errors.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_upgrade =
    "ask the administrator for a newer NVIDIA driver, or pin an older CUDA";
constexpr std::string_view k_check_hardware =
    "run `nvidia-smi -q -d ECC` and `dmesg | grep -i xid`, and show them to the administrator";

constexpr DriverError k_errors[] = {
    {2, "OUT_OF_MEMORY", Code::gpu_busy, "its memory is full",
     "see who uses it with `nvidia-smi`, or choose another with CUDA_VISIBLE_DEVICES"},
    {3, "NOT_INITIALIZED", Code::smoke_failed, "the driver could not start",
     "check that `nvidia-smi` works and that you may read and write /dev/nvidia*"},
    {34, "STUB_LIBRARY", Code::wrong_driver,
     "this libcuda is the toolkit's link-time stub and not a driver",
     "take its directory off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d, and remove any link to "
     "it"},
    {35, "INSUFFICIENT_DRIVER", Code::driver_too_old, "the driver is older than this CUDA needs",
     k_upgrade},
    {36, "CALL_REQUIRES_NEWER_DRIVER", Code::driver_too_old, "the call is newer than the driver",
     k_upgrade},
    {46, "DEVICE_UNAVAILABLE", Code::gpu_busy,
     "it is in exclusive mode and taken, or closed to compute",
     "see who holds it with `nvidia-smi`, or choose another with CUDA_VISIBLE_DEVICES"},
    {100, "NO_DEVICE", Code::no_gpu, "the driver finds no GPU",
     "check that `nvidia-smi -L` lists one"},
    {101, "INVALID_DEVICE", Code::gpu_hidden, "a device that was asked for does not exist",
     "set CUDA_VISIBLE_DEVICES to indices from `nvidia-smi -L`, each once, or unset it"},
    {209, "NO_BINARY_FOR_GPU", Code::unsupported_gpu, "there is no code for this GPU",
     "use a driver and a CUDA release that support its compute capability"},
    {214, "ECC_UNCORRECTABLE", Code::smoke_failed, "its memory has an uncorrectable error",
     k_check_hardware},
    {218, "INVALID_PTX", Code::smoke_failed, "the driver's compiler rejected a valid kernel",
     "ask the administrator to reinstall the NVIDIA driver"},
    {221, "JIT_COMPILER_NOT_FOUND", Code::smoke_failed,
     "the driver's libnvidia-ptxjitcompiler.so.1 is missing",
     "install the whole driver; in a container set NVIDIA_DRIVER_CAPABILITIES=compute,utility"},
    {222, "UNSUPPORTED_PTX_VERSION", Code::driver_too_old,
     "the PTX is newer than the driver can compile", k_upgrade},
    {223, "JIT_COMPILATION_DISABLED", Code::smoke_failed, "compiling PTX is switched off",
     "unset CUDA_DISABLE_PTX_JIT"},
    {304, "OPERATING_SYSTEM", Code::smoke_failed, "the system refused a call of the driver's",
     "check the sandbox, the seccomp profile and `ulimit -v`"},
    {700, "ILLEGAL_ADDRESS", Code::smoke_failed, "a correct kernel faulted", k_check_hardware},
    {719, "LAUNCH_FAILED", Code::smoke_failed, "a correct kernel faulted", k_check_hardware},
    {802, "SYSTEM_NOT_READY", Code::smoke_failed, "a service that the driver needs is not running",
     "ask the administrator to run `systemctl start nvidia-fabricmanager`, in the driver's "
     "version"},
    {803, "SYSTEM_DRIVER_MISMATCH", Code::driver_mismatch,
     "this libcuda does not match the kernel module",
     "reboot if the driver was upgraded; otherwise take the stale compat directory off the library "
     "path"},
    {804, "COMPAT_NOT_SUPPORTED_ON_DEVICE", Code::wrong_driver,
     "this libcuda is a forward-compatibility library, which this GPU does not accept",
     "take its compat directory off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d; reboot if the "
     "driver was upgraded"},
    {999, "UNKNOWN", Code::smoke_failed,
     "nvidia_uvm is often broken after a suspend, or /dev/nvidia-uvm is missing",
     "ask the administrator to run `rmmod nvidia_uvm && modprobe nvidia_uvm`, or reboot"},
};

} // namespace

const DriverError* driver_error(int status)
{
  for (const DriverError& error : k_errors) {
    if (error.status == status) {
      return &error;
    }
  }
  return nullptr;
}

} // namespace cuenv
