#include "gpu/machine.hpp"

#include "catalog/gpus.hpp"
#include "catalog/libraries.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Not the 1.1 of Jetson's libcuda.so.1.1, nor the 35.3.1 of its kernel module.
bool is_driver_release(const Version& version)
{
  return version[0] >= 100;
}

} // namespace

std::string Device::describe() const
{
  return sformat("GPU {} ({}, compute capability {})", index, name, dotted(capability));
}

Version Machine::driver_version() const
{
  if (driver.version) {
    return driver.version;
  }
  return is_driver_release(kernel_module) ? kernel_module : Version();
}

std::vector<Device> Machine::first_devices() const
{
  std::vector<Device> firsts(devices.begin(), devices.begin() + (devices.empty() ? 0 : 1));
  for (const Machine& peer : peers) {
    append(firsts, peer.first_devices());
  }
  return firsts;
}

Strings Machine::names() const
{
  Strings all{name};
  for (const Machine& peer : peers) {
    append_unique(all, peer.name);
  }
  return all;
}

Version last_cudnn_for(const Machine& machine)
{
  Version last;
  for (const Device& device : machine.first_devices()) {
    if (const GpuFamily* family = family_of(device.capability);
        family && family->last_cudnn && (!last || family->last_cudnn < last)) {
      last = family->last_cudnn;
    }
  }
  return last;
}

std::string cudnn_range(const Machine& machine, const Version& least)
{
  const Version last = last_cudnn_for(machine);
  const bool is_cut_short = last[0] == least[0] && last >= least.first(2);
  const Version end = is_cut_short ? Version{last[0], last[1] + 1} : Version{least[0] + 1};
  return sformat(">={},<{}", least.text(), end.text());
}

Version kernel_module_version(std::string_view text)
{
  for (const std::string& word : words(before(text, "\n"))) {
    if (Version version = Version::parse(word); version.size() >= 2) {
      return version;
    }
  }
  return {};
}

Version driver_library_version(const std::string& real_path)
{
  Version version = version_suffix(real_path);
  return version.size() >= 2 && is_driver_release(version) ? version : Version();
}

bool is_compat_driver(const std::string& real_path)
{
  return has(real_path, "/compat/") || has(real_path, "/cuda-compat/");
}

bool hides_every_device(const std::optional<std::string>& visible_devices)
{
  if (!visible_devices) {
    return false;
  }
  // An entry that is not valid ends the list, so only the first decides.
  const std::string_view first = trim(before(*visible_devices, ","));
  return first.empty() || first.starts_with('-') || first == "NoDevFiles";
}

} // namespace cuenv
