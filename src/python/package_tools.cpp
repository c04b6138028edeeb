#include "python/package_tools.hpp"

#include "host/directories.hpp"
#include "host/process.hpp"
#include "python/pip_settings.hpp"

namespace cuenv {
namespace {

bool is_on_path(Host& host, const Environment& environment, const std::string& name)
{
  return host.is_executable(find_program(host, name, environment));
}

// By its bare name where PATH has it. Its own installer puts it where a batch job's PATH may not.
std::string find_uv(Host& host, const Environment& environment, const Python& python)
{
  if (is_on_path(host, environment, "uv")) {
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

// The program of the first command in a prefix's history, as in "# cmd: /opt/bin/mamba create".
std::string maker_of(Host& host, const std::string& prefix)
{
  const std::string history = host.read_file(prefix + "/conda-meta/history", 4096).value_or("");
  return base_name(before(trim(after(history, "# cmd:")), " "));
}

} // namespace

std::string installer_of(Host& host, const Package& distribution)
{
  const std::string text = host.read_file(distribution.record + "/INSTALLER", 64).value_or("");
  return lowercase(before(trim(text), " "));
}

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
  for (const char* name : {"pip", "pip3"}) {
    if (uv.empty() && is_on_path(host, environment, name)) {
      tool.program = {name, "--python", python.executable};
      return tool;
    }
  }
  // With neither at hand uv is named, since that can be had without changing the environment.
  tool.kind = PackageTool::Kind::uv;
  tool.program = {uv.empty() ? "uv" : uv};
  if (!has_uv_mirrors(host, environment, uv_settings_of_project(host))) {
    tool.mirrors = mirrors_of_pip(host, environment, python.prefix);
  }
  return tool;
}

Strings apart_from_working_directory(Strings words)
{
  if (words.size() > 2 && words[1] == "-m" && words[2] == "pip") {
    words[1] = "-c";
    words[2] = "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
               "runpy.run_module('pip', run_name='__main__', alter_sys=True)";
  }
  return words;
}

void ask_for_plain_output(Environment& environment)
{
  environment.apply({{"NO_COLOR", "1"},
                     {"FORCE_COLOR", std::nullopt},
                     {"CLICOLOR_FORCE", std::nullopt},
                     {"UV_NO_WRAP", "1"}});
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
  for (const std::string& path : found) {
    if (base_name(path) == maker) {
      return path;
    }
  }
  return found.empty() ? "" : found[0];
}

} // namespace cuenv
