// The fix for a driver that is absent, too old or the wrong one.

#include "catalog/driver_errors.hpp"
#include "fix/faults/faults.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr const char* k_on_cpu = "to run on the CPU, put `--gpu optional` before the command";

Fix by_dropping(const std::string& path)
{
  return Fix::by_hand(Manual::shell,
                      sformat("take {} off LD_LIBRARY_PATH, library_path and /etc/ld.so.conf.d, "
                              "and remove any link or RPATH to it",
                              dir_name(path)));
}

Fix by_upgrading_for_cuda(const DriverFault& fault)
{
  return by_upgrading_driver(fault.needed)
      .noting(fault.ceiling ? sformat("or use a build for CUDA {} or older", fault.ceiling.text())
                            : "");
}

} // namespace

Fix by_answering_status(int status)
{
  const DriverError& error = *driver_error(status);
  const Fix fix = error.fix.empty() ? Fix::by_asking(error.administrator)
                                    : Fix::by_hand(manual_named(error.needs).value(), error.fix);
  return fix.noting(error.remark);
}

Fix by_upgrading_driver(const Version& driver)
{
  const std::string wanted =
      driver ? sformat("driver {} or later", driver.text()) : "a newer driver";
  Fix fix = Fix::by_hand(Manual::administrator, "ask the administrator for " + wanted);
  fix.admin_task = "install " + replace_all(wanted, "driver", "NVIDIA driver");
  return fix;
}

Fix fix_for(const FixContext& context, const DriverFault& fault)
{
  const Evidence& evidence = context.evidence;
  switch (fault.kind) {
  case DriverFault::absent:
    return Fix::by_hand(
               Manual::machine,
               evidence.machine.is_wsl
                   ? "install NVIDIA's driver in Windows, not in Linux, and run `wsl --shutdown`"
                   : "use a machine with an NVIDIA GPU and its driver")
        .noting(k_on_cpu);
  case DriverFault::no_device:
    return Fix::by_hand(Manual::machine,
                        "check that `nvidia-smi -L` lists one; under Slurm, ask for --gres=gpu:1")
        .noting(k_on_cpu);
  case DriverFault::no_device_access:
    return Fix::by_asking("let this user join the group that owns /dev/nvidia*")
        .noting("in a container, start it anew")
        .noting(k_on_cpu);
  case DriverFault::not_in_container:
    return Fix::by_hand(Manual::machine,
                        "start it with `docker run --gpus all` or `apptainer run --nv`")
        .noting(k_on_cpu);
  case DriverFault::no_libraries:
    return Fix::by_asking("install the driver's libraries in the same version");
  case DriverFault::off_search_path:
    return by_adding_to_library_path(evidence, dir_name(evidence.machine.drivers_off_the_path[0]));
  case DriverFault::unloadable:
    return Fix::by_asking("reinstall the NVIDIA driver")
        .noting("in a container, remove copies of libcuda from the image");
  case DriverFault::stray_library:
    return by_dropping(fault.path);
  case DriverFault::changed_under_kernel:
    return Fix::by_asking("reboot, since the driver was changed under the running kernel")
        .noting("in a container, start it anew");
  case DriverFault::compat_in_image:
    return Fix::by_hand(Manual::machine,
                        "use an image for a CUDA that the host's driver runs, or take the "
                        "cuda-compat package out of this one")
        .noting("if the host's driver was upgraded, start the container anew");
  case DriverFault::linux_driver_in_wsl:
    return by_adding_to_library_path(evidence, "/usr/lib/wsl/lib")
        .noting("or remove the Linux driver's packages");
  case DriverFault::too_old:
    return by_upgrading_for_cuda(fault);
  case DriverFault::older_than_cuda:
    return by_upgrading_for_cuda(fault).noting("ignore = [\"driver-too-old\"] accepts the limits");
  case DriverFault::status:
    return by_answering_status(fault.number);
  }
  return {};
}

} // namespace cuenv
