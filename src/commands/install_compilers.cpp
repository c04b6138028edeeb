#include "commands/install_compilers.hpp"

#include "catalog/compiler.hpp"
#include "catalog/libraries.hpp"
#include "elf/system.hpp"
#include "gpu/this_machine.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/store.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

constexpr const char* k_fetch_again = "clear the installer's cache and try again";

// conda's GCC gives each program its own lib/ as a run path, and that is about to be renamed.
void move_run_path(Host& host, const std::string& staged, const std::string& final_path)
{
  const std::string old_option = sformat("-rpath {}/lib", staged);
  // The file's syntax has no room for every path. The system's libstdc++ then serves.
  const std::string new_option =
      is_word(final_path, "/._-+") ? sformat("-rpath {}/lib", final_path) : "";
  for (const std::string& specs : host.glob(staged, "lib/gcc/*/*/specs")) {
    write_file(specs, replace_all(host.read_file(specs).value_or(""), old_option, new_option));
  }
}

// An extension gets the libstdc++ that Python has loaded already, which is the system's. 0 if any
// GCC will do.
int newest_gcc_for_system(Host& host)
{
  int system = 0;
  for (const std::string& path : LoaderSystem::native(host).cache.paths_of("libstdc++.so.6")) {
    system = std::max(system, version_suffix(host.real_path(path))[2]);
  }
  for (const auto& [gcc, needed] : compiler_catalog().libstdcxx) {
    if (system < needed) {
      return gcc - 1;
    }
  }
  return 0;
}

} // namespace

bool has_wanted_compiler(Host& host, const Evidence& evidence)
{
  const Toolchain& toolchain = *evidence.toolchain();
  if (!evidence.profile.compiler || !toolchain.lacks_for_building.empty()) {
    return !evidence.profile.compiler;
  }
  const std::optional<LockEntry>& entry = evidence.lock.entry;
  // A lock that is of another release than the libraries is not one to follow.
  return !entry || !entry->compiler
         || !Version::parse(entry->compiler->version).starts_with(toolchain.cuda.version.first(2))
         || LockedCompiler::of(host, toolchain).version == entry->compiler->version;
}

void expect_compiler(Host& host, const Toolchain& toolchain, const LockedCompiler* locked)
{
  if (const Strings lacking = lacks_for_building(host, toolchain.cuda); !lacking.empty()) {
    throw failure(sformat("what was fetched lacks {}, so it was not kept", summarize(lacking, 4)),
                  k_fetch_again);
  }
  const Version fetched = release_of_nvcc(host, toolchain.cuda.tools.programs.at("nvcc"));
  if (locked && fetched.text() != locked->version) {
    throw failure(sformat("cuenv.lock names nvcc {}, but {} was fetched, so it was not kept",
                          locked->version, fetched ? fetched.text() : "an unknown release"),
                  "use the source that the lock was made from, or delete cuenv.lock, install, and "
                  "lock again");
  }
}

void expect_source_of_compiler(const Pin& pin, const std::string& from)
{
  const std::string release = "CUDA" + (pin.cuda ? " " + pin.cuda->text() : "");
  if (releases_for(pin, Package::Source::conda).empty()) {
    throw failure(sformat("neither PyPI nor conda-forge has an nvcc for {}", release),
                  ways_to_old_compiler(release));
  }
  if (from == "pypi" && releases_for(pin, Package::Source::pypi).empty()) {
    throw failure(sformat("PyPI has no nvcc for {}, only from {} on", release,
                          compiler_catalog().first_on_pypi.text()),
                  "leave out --from, so that it comes from conda-forge");
  }
}

Recipe plan_host_compiler(Host& host, const HostLimits& limits, const Installers& installers)
{
  if (!installers.has_conda()) {
    throw failure("nvcc lacks a g++ that it takes, and there is no installer on PATH to fetch one",
                  sformat("put micromamba, mamba or conda on PATH, or install or load a GCC{}",
                          limits.gcc == 0 ? "" : sformat(" no later than {}", limits.gcc)));
  }
  const int for_system = newest_gcc_for_system(host);
  const bool is_system_older = for_system != 0 && (limits.gcc == 0 || for_system < limits.gcc);
  return recipe_for_host_compiler(is_system_older ? for_system : limits.gcc,
                                  read_machine(host).glibc);
}

std::string commit_host_compiler(Host& host, const std::string& staged)
{
  const std::optional<HostCompiler> compiler = conda_compiler_in(host, staged);
  if (!compiler || compiler->major == 0 || !host.is_executable(c_compiler_beside(compiler->path))) {
    throw failure("what was fetched holds no gcc and g++, so it was not kept", k_fetch_again);
  }
  const std::string name = sformat("gcc-{}-conda", compiler->major);
  move_run_path(host, staged, path_join(store_directory(host), name));
  return commit_to_store(host, staged, name, {});
}

} // namespace cuenv
