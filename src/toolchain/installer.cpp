#include "toolchain/installer.hpp"

#include "host/host.hpp"
#include "host/process.hpp"
#include "python/package_tools.hpp"
#include "python/pip_settings.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/value.hpp"
#include "util/write.hpp"
#include "version/requirement.hpp"

#include <sys/statvfs.h>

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

bool is_uv(const Strings& installer)
{
  return base_name(installer[0]) == "uv";
}

// pip says what it downloaded from 22.2 on.
bool can_report(const Strings& pip, const Environment& environment)
{
  Child child{.program = pip[0],
              .arguments = apart_from_working_directory(pip),
              .environment = environment,
              .patience_seconds = 60};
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
  const Mirrors mirrors =
      has_uv_mirrors(host, environment, is_project_allowed ? uv_settings_of_project(host) : "")
          ? Mirrors()
          : mirrors_of_pip(host, environment, prefix);
  const bool takes_pip = uv.empty() || (!pip.empty() && mirrors.is_set());
  const std::string conda = find_conda(host, environment, "");
  return {.wheels = takes_pip ? pip : uv,
          .conda = conda.empty() ? Strings() : Strings{conda},
          .mirrors = takes_pip ? Mirrors() : mirrors,
          .is_project_allowed = is_project_allowed};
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
    append(command, installers.mirrors.options());
    if (is_uv(command) && !installers.is_project_allowed) {
      command.emplace_back(k_uv_outside_project);
    }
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
  make_private_directory(work + "/tmp");
  environment.set("TMPDIR", work + "/tmp");
  environment.set("CONDA_REGISTER_ENVS", "false");
  environment.set("MAMBA_REGISTER_ENVS", "false");
  environment.set("PIP_REQUIRE_VIRTUALENV", "false");
  environment.set("PIP_DISABLE_PIP_VERSION_CHECK", "true");
  ask_for_plain_output(environment);
  pass_on(installers.mirrors, environment);
  const std::string report = work + "/tmp/report.json"; // it has the index's address
  if (!recipe.wheels.empty() && !is_uv(installers.wheels)
      && can_report(installers.wheels, environment)) {
    environment.set("PIP_REPORT", report);
  }
  for (const Strings& command : install_commands(recipe, installers, work)) {
    const Exit exit = run_child({.program = command[0],
                                 .arguments = apart_from_working_directory(command),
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
