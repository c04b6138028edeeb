#pragma once

#include "version/version.hpp"

namespace cuenv {

struct Device {
  int index = 0;
  std::string name;
  int capability = 0; // 86 for 8.6
  uint64_t memory = 0;

  // "GPU 0 (NVIDIA A100, compute capability 8.0)".
  std::string describe() const;
};

// The libcuda.so.1 that a dlopen would get.
struct Driver {
  std::string path; // real; empty if there is none
  Version version;  // unknown where the file's name has none, as under WSL2
  Version ceiling;  // the newest CUDA that it runs in full, where it has said so
  bool is_stub = false;
  // What came with it, where it differs from the kernel module. An upgrade replaces NVML too.
  // Forward compatibility replaces libcuda alone, and leaves the module's own libraries in place.
  enum class Company { unknown, its_own_driver, modules_driver };
  Company company = Company::unknown;
  std::optional<std::string> failure; // why no dlopen can succeed, where the files show that
};

// Where a job would run. Whoever reads this cannot tell how it was found out.
struct Machine {
  // The library's, else the kernel module's, unless that counts in releases of Jetson Linux.
  Version driver_version() const;

  // The GPU that a job takes first, here and on each peer.
  std::vector<Device> first_devices() const;
  // Its name and those of its peers.
  Strings names() const;

  std::string name; // empty unless the user has named or described it
  Version glibc;
  Version kernel_module; // unknown without one, and under WSL2
  Driver driver;
  Strings drivers_off_the_path; // looked for only once the driver has failed to load
  std::vector<Device> devices;  // none, too, while nobody has asked the driver
  bool denies_device_access = false;
  bool is_wsl = false;
  bool is_container = false;
  std::vector<Machine> peers; // others that any fix has to suit as well
};

// The newest cuDNN that runs on the first GPUs; unknown if all do, or if there is none.
Version last_cudnn_for(const Machine& machine);
// Those of the major of `least`, from there on, that run on it: ">=9.3,<9.11".
std::string cudnn_range(const Machine& machine, const Version& least);

// The version on the first line of /proc/driver/nvidia/version.
Version kernel_module_version(std::string_view text);
// The version in the real name of a libcuda; unknown where the name has none, as under WSL2.
Version driver_library_version(const std::string& real_path);
// Whether a libcuda comes from a cuda-compat package.
bool is_compat_driver(const std::string& real_path);
constexpr const char* k_visible_devices = "CUDA_VISIBLE_DEVICES";

// Whether CUDA_VISIBLE_DEVICES leaves no device, whatever the machine has.
bool hides_every_device(const std::optional<std::string>& visible_devices);

} // namespace cuenv
