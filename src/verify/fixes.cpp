#include "verify/fixes.hpp"

#include "util/format.hpp"
#include "verify/blame.hpp"

namespace cuenv {
namespace {

bool has_only_uv(const Facts& facts)
{
  const std::optional<Python>& python = facts.target.python;
  return python && python->is_made_by_uv && !python->distribution("pip");
}

Strings pip_command(const Facts& facts, const char* verb, const Strings& arguments)
{
  const std::string python = facts.target.python ? facts.target.python->executable : "python";
  Strings command = has_only_uv(facts) ? Strings{"uv", "pip", verb, "--python", python}
                                       : Strings{python, "-m", "pip", verb};
  append(command, arguments);
  return command;
}

} // namespace

Fix by_installing_toolchain(const Facts& facts)
{
  Strings command{"cuenv", "install"};
  if (!facts.is_ambient && facts.profile.name != "auto") {
    command.push_back(facts.profile.name);
  }
  return Fix::by_running(command);
}

Strings pip_install(const Facts& facts, const Strings& arguments)
{
  return pip_command(facts, "install", arguments);
}

Strings pip_uninstall(const Facts& facts, const Strings& names)
{
  Strings arguments = has_only_uv(facts) ? Strings() : Strings{"-y"};
  append(arguments, names);
  return pip_command(facts, "uninstall", arguments);
}

Fix by_reinstalling(const Facts& facts, const Package& package)
{
  return Fix::by_running(pip_install(
      facts, {"--force-reinstall", "--no-deps", package.name + "==" + package.version}));
}

Fix by_restoring(const Facts& facts, const std::string& real_path)
{
  if (const Package* owner = owner_of(facts, real_path)) {
    return by_reinstalling(facts, *owner);
  }
  return Fix::by_hand(sformat("install the package that holds {} again", real_path))
      .noting("or copy it with `cp -a`, which keeps links");
}

Fix by_adding_to_library_path(const Facts& facts, const std::string& directory)
{
  Strings entries = facts.profile.library_path;
  append_unique(entries, directory);
  return Fix::by_setting("library_path", entries);
}

Fix by_avoiding(const Facts& facts, const Simulation& simulation, const Object& object)
{
  Host& host = *facts.host;
  const std::string directory = dir_name(object.path);
  switch (simulation.request_for(object).via) {
  case Via::library_path:
    if (facts.toolchain()
        && host.is_same_file(facts.toolchain()->library(host, object.file->soname), object.path)) {
      return Fix::by_hand("it is the toolchain's: keep one set of NVIDIA's wheels on Python's path")
          .noting("or set cuda_root to the set to use");
    }
    return Fix::by_hand(sformat("take {} off {}", directory,
                                contains(facts.profile.library_path, directory)
                                    ? "library_path"
                                    : "LD_LIBRARY_PATH"))
        .noting(facts.is_ambient ? "or start the command with `cuenv run`" : "");
  case Via::preload:
    return Fix::by_hand(sformat("take {} out of LD_PRELOAD", object.path));
  case Via::rpath:
  case Via::runpath:
  case Via::path:
    return Fix::by_hand(sformat("remove or upgrade the package that holds {}", object.real_path));
  default:
    return under_cuenv(facts, by_installing_toolchain(facts));
  }
}

Fix under_cuenv(const Facts& facts, const Fix& fix)
{
  return facts.is_ambient ? fix.then(ByHand{"start the command with `cuenv run`"}) : fix;
}

} // namespace cuenv
