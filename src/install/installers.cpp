#include "install/installers.hpp"

#include "host/directories.hpp"
#include "host/process.hpp"
#include "install/mirrors.hpp"

namespace cuenv {
namespace {

Strings first_program(Host& host, std::initializer_list<const char*> names,
                      const Environment& environment)
{
  for (const char* name : names) {
    if (const std::string path = find_program(host, name, environment); host.is_executable(path)) {
      return {path};
    }
  }
  return {};
}

// By its bare name where PATH has it. Its own installer puts it where a batch job's PATH may not.
std::string find_uv(Host& host, const Environment& environment, const Python& python)
{
  if (!first_program(host, {"uv"}, environment).empty()) {
    return "uv";
  }
  const std::string home = home_directory(host);
  for (const std::string& path :
       {python.prefix + "/bin/uv", home + "/.local/bin/uv", home + "/.cargo/bin/uv"}) {
    if (host.is_executable(path)) {
      return path;
    }
  }
  return {};
}

// pip's, unless uv has some of its own.
Mirrors mirrors_for_uv(Host& host, const Environment& environment, const std::string& prefix,
                       const std::string& projects_settings)
{
  return has_uv_mirrors(host, environment, projects_settings)
             ? Mirrors()
             : mirrors_of_pip(host, environment, prefix);
}

// The program of the first command in a prefix's history, as in "# cmd: /opt/bin/mamba create".
std::string maker_of(Host& host, const std::string& prefix)
{
  const std::string history = host.read_file(prefix + "/conda-meta/history", 4096).value_or("");
  return base_name(before(trim(after(history, "# cmd:")), " "));
}

} // namespace

PackageTool wheel_tool_for(Host& host, const Environment& environment, const Python& python,
                           PackageTool::Kind wanted)
{
  PackageTool tool{.program = {python.executable, "-m", "pip"},
                   .prefix = python.prefix,
                   .python = python.executable};
  const bool has_pip = python.distribution("pip") != nullptr;
  if (has_pip && wanted == PackageTool::Kind::pip) {
    return tool;
  }
  const std::string uv = find_uv(host, environment, python);
  if (uv.empty() && has_pip) {
    return tool;
  }
  if (const Strings pip = first_program(host, {"pip", "pip3"}, environment);
      uv.empty() && !pip.empty()) {
    tool.program = {base_name(pip[0]), "--python", python.executable};
    return tool;
  }
  // With neither at hand uv is named, since that can be had without changing the environment.
  tool.kind = PackageTool::Kind::uv;
  tool.program = {uv.empty() ? "uv" : uv};
  tool.mirrors = mirrors_for_uv(host, environment, python.prefix, uv_settings_of_project(host));
  return tool;
}

std::string find_conda(Host& host, const Environment& environment, const std::string& prefix)
{
  Strings found;
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    found.push_back(find_program(host, name, environment));
  }
  // Where these are shell functions, the programs are not on PATH.
  append(found, {environment.text("MAMBA_EXE"), environment.text("CONDA_EXE")});
  std::erase_if(found, [&](const std::string& path) { return !host.is_executable(path); });
  const std::string maker = prefix.empty() ? "" : maker_of(host, prefix);
  if (const std::string* path = find_by(found, base_name, maker)) {
    return *path;
  }
  return found.empty() ? "" : found[0];
}

Installers Installers::find(Host& host, const Environment& environment, const Python* python,
                            bool is_project_allowed)
{
  const std::string prefix = python ? python->prefix : environment.text("VIRTUAL_ENV");
  const Strings uv = first_program(host, {"uv"}, environment);
  Strings pip = first_program(host, {"pip", "pip3"}, environment);
  // An environment's own pip.conf is read only by a pip that runs in it.
  if (const bool has_own_settings = !prefix.empty() && host.exists(prefix + "/pip.conf");
      python && python->distribution("pip") && (pip.empty() || has_own_settings)) {
    pip = {python->executable, "-m", "pip"};
  } else if (has_own_settings && !uv.empty()) {
    pip.clear();
  } else if (has_own_settings && python && !pip.empty()) {
    append(pip, {"--python", python->executable});
  }
  const Mirrors mirrors = mirrors_for_uv(host, environment, prefix,
                                         is_project_allowed ? uv_settings_of_project(host) : "");
  const bool takes_pip = uv.empty() || (!pip.empty() && mirrors.is_set());
  const std::string conda = find_conda(host, environment, "");
  return {.wheels =
              takes_pip
                  ? PackageTool{.program = pip}
                  : PackageTool{.kind = PackageTool::Kind::uv, .program = uv, .mirrors = mirrors},
          .conda = {.kind = PackageTool::Kind::conda,
                    .program = conda.empty() ? Strings() : Strings{conda}},
          .is_project_allowed = is_project_allowed};
}

} // namespace cuenv
