#include "judge/fixes.hpp"

#include "judge/blame.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

bool has_only_uv(const Evidence& evidence)
{
  const std::optional<Python>& python = evidence.python;
  return python && python->is_made_by_uv && !python->distribution("pip");
}

Strings pip_command(const Evidence& evidence, const char* verb, const Strings& arguments)
{
  const std::string python = evidence.python ? evidence.python->executable : "python";
  Strings command = has_only_uv(evidence) ? Strings{"uv", "pip", verb, "--python", python}
                                          : Strings{python, "-m", "pip", verb};
  append(command, arguments);
  return command;
}

} // namespace

Fix by_installing_toolchain(const Evidence& evidence)
{
  Strings command{"cuenv", "install"};
  if (!evidence.is_ambient && evidence.profile.name != "auto") {
    command.push_back(evidence.profile.name);
  }
  return Fix::by_running(command);
}

Strings pip_install(const Evidence& evidence, const Strings& arguments)
{
  return pip_command(evidence, "install", arguments);
}

Strings pip_uninstall(const Evidence& evidence, const Strings& names)
{
  Strings arguments = has_only_uv(evidence) ? Strings() : Strings{"-y"};
  append(arguments, names);
  return pip_command(evidence, "uninstall", arguments);
}

Fix by_reinstalling(const Evidence& evidence, const Package& package)
{
  // A build from an index would take the place of the user's own, or of conda's.
  const GpuPackage* known = evidence.package_named(package.name);
  if (known && !known->source_tree.empty()) {
    return Fix::by_running(
        pip_install(evidence, {"--force-reinstall", "--no-deps", "--no-build-isolation", "-e",
                               known->source_tree}));
  }
  if (known && known->is_from_conda) {
    return Fix::by_hand(
        sformat("install {} again with `conda install --force-reinstall`", known->describe()));
  }
  return Fix::by_running(pip_install(
      evidence, {"--force-reinstall", "--no-deps", package.name + "==" + package.version}));
}

Fix by_restoring(const Evidence& evidence, const std::string& real_path)
{
  if (const Package* owner = owner_of(evidence, real_path)) {
    return by_reinstalling(evidence, *owner);
  }
  return Fix::by_hand(sformat("install the package that holds {} again", real_path))
      .noting("or copy it with `cp -a`, which keeps links");
}

Fix by_adding_to_library_path(const Evidence& evidence, const std::string& directory)
{
  Strings entries = evidence.profile.library_path;
  append_unique(entries, directory);
  return Fix::by_setting("library_path", entries);
}

Fix by_avoiding(const Evidence& evidence, const Simulation& simulation, const Object& object)
{
  const std::string directory = dir_name(object.path);
  switch (simulation.request_for(object).via) {
  case Via::library_path:
    if (is_toolchains_file(evidence, object)) {
      return Fix::by_hand("it is the toolchain's: keep one set of NVIDIA's wheels on Python's path")
          .noting("or set cuda_root to the set to use");
    }
    return Fix::by_hand(sformat("take {} off {}", directory,
                                contains(evidence.profile.library_path, directory)
                                    ? "library_path"
                                    : "LD_LIBRARY_PATH"))
        .noting(evidence.is_ambient ? "or start the command with `cuenv run`" : "");
  case Via::preload:
    return Fix::by_hand(sformat("take {} out of LD_PRELOAD", object.path));
  case Via::rpath:
  case Via::runpath:
  case Via::path:
    return Fix::by_hand(sformat("remove or upgrade the package that holds {}", object.real_path));
  default:
    return under_cuenv(evidence, by_installing_toolchain(evidence));
  }
}

Fix under_cuenv(const Evidence& evidence, const Fix& fix)
{
  return evidence.is_ambient ? fix.then(ByHand{"start the command with `cuenv run`"}) : fix;
}

} // namespace cuenv
