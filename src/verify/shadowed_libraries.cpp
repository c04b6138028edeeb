// shadowed-library

#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"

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

} // namespace

void check_shadowed_libraries(const Facts& facts, Findings& findings)
{
  Host& host = *facts.host;
  for (const std::string& directory :
       words(facts.target.environment.text("LD_LIBRARY_PATH"), ":;")) {
    if (contains(facts.profile.library_path, directory)) {
      continue;
    }
    Strings hidden;
    for (const std::string& name : host.list_directory(directory)) {
      const LoaderSystem* system =
          is_used_by_system_tools(name) ? &LoaderSystem::native(host) : nullptr;
      const std::string original = system ? system->cache.find(name, system->capabilities) : "";
      const std::string path = path_join(directory, name);
      if (!original.empty() && ElfFile::open(host, path)->machine == host_machine()
          && !is_same_build(host, original, path)) {
        hidden.push_back(name);
      }
    }
    if (!hidden.empty()) {
      findings.push_back(
          {Code::shadowed_library,
           Severity::warning,
           sformat("{} on LD_LIBRARY_PATH hides the system's {} from programs such as ssh and git",
                   directory, summarize(hidden, 4)),
           Fix::by_hand(sformat("take {} off LD_LIBRARY_PATH: `cuenv run` supplies CUDA without it",
                                directory)),
           {Cause::Kind::files, host.real_path(directory)},
           true});
    }
  }
}

} // namespace cuenv
