#pragma once

#include "host/environment.hpp"
#include "host/host.hpp"
#include "profile/version.hpp"

namespace cuenv {

// What the kernel shows of the driver. It explains a failure; only the probe can tell if there is
// one.
struct Machine {
  static Machine read(Host& host);

  std::string name;
  Version kernel_module; // unknown without one, and under WSL2
  bool is_wsl = false;
  bool is_container = false;
};

// The version on the first line of /proc/driver/nvidia/version.
Version kernel_module_version(std::string_view text);

// The version in the real name of a libcuda; unknown where the name has none, as under WSL2.
Version driver_library_version(const std::string& real_path);
// Whether a libcuda is the toolkit's link-time stub.
bool is_stub_driver(Host& host, const std::string& real_path);
// Whether a libcuda comes from a cuda-compat package.
bool is_compat_driver(const std::string& real_path);
// The real drivers in the places where systems put them, on the search path or not.
Strings installed_drivers(Host& host);

// Whether CUDA_VISIBLE_DEVICES leaves no device, whatever the machine has.
bool hides_every_device(const std::optional<std::string>& visible_devices);

// Differs between machines and between boots.
std::string boot_identity(Host& host);

} // namespace cuenv
