#include "gpu/machine.hpp"

#include "elf/symbols.hpp"
#include "toolchain/libraries.hpp"

#include <sys/utsname.h>

namespace cuenv {
namespace {

std::string host_name()
{
  utsname names{};
  uname(&names);
  return names.nodename;
}

} // namespace

Version kernel_module_version(std::string_view text)
{
  for (const std::string& word : words(before(text, "\n"))) {
    if (Version version = Version::parse(word); version.size() >= 2) {
      return version;
    }
  }
  return {};
}

Machine Machine::read(Host& host)
{
  return {.name = host_name(),
          .kernel_module =
              kernel_module_version(host.journal().kernel_file("/proc/driver/nvidia/version")),
          .is_wsl = host.exists("/dev/dxg") || host.exists("/usr/lib/wsl/lib"),
          .is_container = host.exists("/.dockerenv") || host.exists("/run/.containerenv")
                          || host.exists("/.singularity.d")
                          || host.environment().get("KUBERNETES_SERVICE_HOST")};
}

Version driver_library_version(const std::string& real_path)
{
  Version version = version_suffix(real_path);
  return version.size() >= 2 && version[0] >= 100 ? version : Version();
}

bool is_stub_driver(Host& host, const std::string& real_path)
{
  // Wherever a stub has been copied to, its cuInit is a few instructions that return 34.
  constexpr size_t k_longest_stub_function = 24;
  constexpr std::string_view k_x86_return_34("\xb8\x22\0\0\0", 5);
  constexpr std::string_view k_arm_return_34 = "\x40\x04\x80\x52";
  const std::string_view code = Symbols(*ElfFile::open(host, real_path)).data_of("cuInit");
  return base_name(dir_name(real_path)) == "stubs"
         || (code.size() <= k_longest_stub_function
             && (has(code, k_x86_return_34) || has(code, k_arm_return_34)));
}

bool is_compat_driver(const std::string& real_path)
{
  return has(real_path, "/compat/") || has(real_path, "/cuda-compat/");
}

Strings installed_drivers(Host& host)
{
  Strings drivers;
  for (const char* directory :
       {"/usr/lib/wsl/lib", "/usr/lib/*-linux-gnu", "/usr/lib/*-linux-gnu/nvidia/current",
        "/usr/lib64", "/usr/lib/*-linux-gnu/nvidia", "/usr/lib/*-linux-gnu/tegra",
        "/run/opengl-driver/lib", "/usr/local/nvidia/lib64",
        "/run/nvidia/driver/usr/lib/*-linux-gnu"}) {
    for (const std::string& path : host.glob("/", path_join(directory, "libcuda.so.1"))) {
      if (const auto file = ElfFile::open(host, path);
          file->is_sound() && file->machine == host_machine()) {
        drivers.push_back(path);
      }
    }
  }
  return drivers;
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

std::string boot_identity(Host& host)
{
  return host_name() + " " + host.journal().kernel_file("/proc/sys/kernel/random/boot_id");
}

} // namespace cuenv
