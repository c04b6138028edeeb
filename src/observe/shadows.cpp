#include "catalog/libraries.hpp"
#include "elf/system.hpp"
#include "observe/observers.hpp"

namespace cuenv {
namespace {

// What ssh, git and the shells link to. A module's own compiler or MPI hides the system's on
// purpose.
bool is_used_by_system_tools(const std::string& name)
{
  return is_one_of(stem_of(name), {"libssl", "libcrypto", "libtinfo", "libncurses", "libncursesw",
                                   "libreadline", "libffi", "libcurl", "libkrb5", "libgssapi_krb5",
                                   "libp11-kit", "libpcre2-8", "libselinux", "libz", "liblzma",
                                   "libzstd", "libuuid", "libglib-2.0", "libgnutls"})
         && version_suffix(name);
}

bool hides_systems_own(Host& host, const std::string& directory, const std::string& name)
{
  const LoaderSystem& system = LoaderSystem::native(host);
  const std::string original = system.cache.find(name, system.capabilities);
  const std::string path = path_join(directory, name);
  return !original.empty() && ElfFile::open(host, path)->machine == host_machine()
         && !is_same_build(host, original, path);
}

} // namespace

std::vector<Shadow> observe_shadows(Host& host, const Plan& plan)
{
  std::vector<Shadow> shadows;
  for (const std::string& directory : words(plan.job_environment.text("LD_LIBRARY_PATH"), ":;")) {
    Strings hidden = filtered(host.list_directory(directory), [&](const std::string& name) {
      return is_used_by_system_tools(name) && hides_systems_own(host, directory, name);
    });
    if (!hidden.empty()) {
      shadows.push_back({directory, host.real_path(directory), std::move(hidden)});
    }
  }
  return shadows;
}

} // namespace cuenv
