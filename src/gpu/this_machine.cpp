#include "gpu/this_machine.hpp"

#include "catalog/libraries.hpp"
#include "elf/symbols.hpp"

namespace cuenv {
namespace {

// The real drivers in the places where systems put them, on the search path or not.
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

Version loaded_module(Host& host)
{
  return kernel_module_version(host.journal().kernel_file("/proc/driver/nvidia/version"));
}

Driver::Company company_of(Host& host, const std::string& real_path)
{
  const Version own = driver_library_version(real_path);
  const Version module = own ? loaded_module(host) : Version();
  if (!module || module == own) {
    return Driver::Company::unknown;
  }
  const auto is_beside = [&](const char* stem, const Version& version) {
    return std::ranges::any_of(
        host.glob(dir_name(real_path), std::string(stem) + ".so.*"),
        [&](const std::string& path) { return version_suffix(path) == version; });
  };
  if (is_beside("libnvidia-ml", module) || is_beside("libcuda", module)) {
    return Driver::Company::modules_driver;
  }
  return is_beside("libnvidia-ml", own) ? Driver::Company::its_own_driver
                                        : Driver::Company::unknown;
}

} // namespace

Driver look_for_driver(Host& host, const Environment& environment,
                       const std::optional<Elsewhere>& elsewhere)
{
  const LoaderSystem& system = LoaderSystem::native(host);
  if (!system.is_glibc) {
    return {};
  }
  Process process(host, system.interpreter, environment,
                  {.checks_symbols = false, .elsewhere = elsewhere});
  const Request& request =
      process.requests()[process.loads()[process.dlopen("libcuda.so.1", 0)].root];
  if (request.object == k_no_index) {
    return {.path = request.bad_file, .failure = request.problem};
  }
  const std::string& path = process.objects()[request.object].real_path;
  return {.path = path,
          .version = driver_library_version(path),
          .is_stub = is_stub_driver(host, path),
          .company = company_of(host, path)};
}

bool lacks_link_name(Host& host, const Driver& driver, const Environment& environment)
{
  if (driver.path.empty() || driver.failure) {
    return false;
  }
  Strings directories = words(environment.text("LIBRARY_PATH"), ":");
  directories.push_back(dir_name(driver.path));
  append(directories, LoaderSystem::native(host).default_directories);
  return std::ranges::none_of(directories, [&](const std::string& directory) {
    return host.exists(directory + "/libcuda.so");
  });
}

Machine read_machine(Host& host)
{
  const LoaderSystem& system = LoaderSystem::native(host);
  return {.glibc = system.is_glibc ? Version{2, system.glibc_minor} : Version(),
          .kernel_module = loaded_module(host),
          .is_wsl = host.exists("/dev/dxg") || host.exists("/usr/lib/wsl/lib"),
          .is_container = host.exists("/.dockerenv") || host.exists("/run/.containerenv")
                          || host.exists("/.singularity.d")
                          || host.environment().get("KUBERNETES_SERVICE_HOST")};
}

Machine with_probe(Host& host, Machine machine, const ProbeReport& report)
{
  machine.devices = report.devices;
  machine.driver.ceiling = report.ceiling;
  if (machine.driver.path.empty()) {
    machine.driver.path = report.driver_path;
  }
  if (machine.driver.path.empty()) {
    machine.drivers_off_the_path = installed_drivers(host);
  } else if (machine.devices.empty()) {
    machine.denies_device_access =
        host.exists("/dev/nvidiactl") && access("/dev/nvidiactl", R_OK | W_OK) != 0;
  }
  return machine;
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

std::string boot_identity(Host& host)
{
  return host_name() + " " + host.journal().kernel_file("/proc/sys/kernel/random/boot_id");
}

} // namespace cuenv
