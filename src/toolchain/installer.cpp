#include "toolchain/installer.hpp"

#include "host/directories.hpp"
#include "host/host.hpp"
#include "host/process.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/value.hpp"
#include "util/write.hpp"
#include "version/requirement.hpp"

#include <sys/statvfs.h>

#include <algorithm>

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

bool is_any_set(const Environment& environment, std::initializer_list<const char*> names)
{
  return std::ranges::any_of(names,
                             [&](const char* name) { return environment.get(name).has_value(); });
}

// uv reads none of pip's settings, so a mirror that is set up for pip alone calls for pip.
bool is_only_pip_configured(Host& host, const Environment& environment)
{
  bool has_mirror = is_any_set(environment, {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_NO_INDEX",
                                             "PIP_FIND_LINKS", "PIP_PROXY", "PIP_CONFIG_FILE"});
  for (const std::string& file :
       {config_home(host) + "/pip/pip.conf", home_directory(host) + "/.pip/pip.conf",
        std::string("/etc/pip.conf")}) {
    const std::string text = host.read_file(file, 1 << 16).value_or("");
    has_mirror = has_mirror || has(text, "index") || has(text, "links") || has(text, "proxy");
  }
  return has_mirror && !host.exists(config_home(host) + "/uv/uv.toml")
         && !is_any_set(environment,
                        {"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_FIND_LINKS"});
}

bool is_uv(const Strings& installer)
{
  return base_name(installer[0]) == "uv";
}

// pip says what it downloaded from 22.2 on.
bool can_report(const Strings& pip, const Environment& environment)
{
  Child child{.program = pip[0], .arguments = pip, .environment = environment};
  child.arguments.emplace_back("--version");
  return Version::parse(leading_number(after(run_child(child).output, "pip "))) >= Version{22, 2};
}

[[noreturn]] void throw_failed(const Strings& command, const Exit& exit, const std::string& work)
{
  constexpr uint64_t k_room_for_a_toolchain = 4'000'000'000;
  struct statvfs disk{};
  const uint64_t room =
      statvfs(work.c_str(), &disk) == 0 ? disk.f_bavail * disk.f_frsize : UINT64_MAX;
  throw failure(
      sformat("{} {}, and nothing was installed", base_name(command[0]), exit.describe()),
      room < k_room_for_a_toolchain
          ? sformat("only {} is free in {}: make room, or point XDG_DATA_HOME at a larger disk",
                    human_size(room), dir_name(work))
          : "its own message is above. If the network failed, run `cuenv install` again; if it "
            "lacks a "
            "version, try the other of --from pypi and --from conda, or widen the pin");
}

} // namespace

Installers Installers::find(Host& host, const Environment& environment, const std::string& python)
{
  const Strings uv = first_program(host, {"uv"}, environment);
  Strings pip = first_program(host, {"pip", "pip3"}, environment);
  if (pip.empty() && !python.empty()) {
    pip = {python, "-m", "pip"};
  }
  Installers found{
      .wheels =
          uv.empty() || (!pip.empty() && is_only_pip_configured(host, environment)) ? pip : uv,
      .conda = first_program(host, {"micromamba", "mamba", "conda"}, environment)};
  // Where these are shell functions, the programs are not on PATH.
  for (const char* variable : {"MAMBA_EXE", "CONDA_EXE"}) {
    if (const std::string path = environment.text(variable);
        found.conda.empty() && host.is_executable(path)) {
      found.conda = {path};
    }
  }
  return found;
}

std::vector<Strings> install_commands(const Recipe& recipe, const Installers& installers,
                                      const std::string& work)
{
  std::vector<Strings> commands;
  if (!recipe.conda.empty()) {
    Strings& command = commands.emplace_back(installers.conda);
    append(command, {"create", "--yes", "--prefix", work + "/root", "--override-channels",
                     "--channel", "conda-forge"});
    append(command, recipe.conda);
  }
  if (!recipe.wheels.empty()) {
    Strings& command = commands.emplace_back(installers.wheels);
    append(command, is_uv(command) ? Strings{"pip", "install"}
                                   : Strings{"install", "--no-user", "--no-compile"});
    append(command, {"--target", work + "/root", "--only-binary", ":all:"});
    if (!recipe.resolves_wheels) {
      command.emplace_back("--no-deps");
    }
    append(command, recipe.wheels);
  }
  return commands;
}

FileMap run_installers(const Recipe& recipe, const Installers& installers, const std::string& work,
                       Environment environment)
{
  // Gigabytes do not fit in many a /tmp, and here they are removed with the rest after a failure.
  make_directories(work + "/tmp");
  environment.set("TMPDIR", work + "/tmp");
  environment.set("CONDA_REGISTER_ENVS", "false");
  environment.set("MAMBA_REGISTER_ENVS", "false");
  environment.set("PIP_REQUIRE_VIRTUALENV", "false");
  environment.set("PIP_DISABLE_PIP_VERSION_CHECK", "true");
  const std::string report = work + "/report.json";
  if (!recipe.wheels.empty() && !is_uv(installers.wheels)
      && can_report(installers.wheels, environment)) {
    environment.set("PIP_REPORT", report);
  }
  for (const Strings& command : install_commands(recipe, installers, work)) {
    const Exit exit = run_child({.program = command[0],
                                 .arguments = command,
                                 .environment = environment,
                                 .output = Child::Output::to_stderr});
    if (!exit.ok()) {
      throw_failed(command, exit, work);
    }
  }

  FileMap checksums;
  const Value document = parse_json(read_file_now(report).value_or(""));
  for (const Value& wheel : document["install"].items) {
    const std::string_view checksum =
        after(wheel["download_info"]["archive_info"]["hash"].text, "sha256=");
    if (!checksum.empty()) {
      checksums[normalize_package_name(wheel["metadata"]["name"].text)] = checksum;
    }
  }
  return checksums;
}

} // namespace cuenv
