#include "install/toolchain.hpp"

#include "install/driver.hpp"
#include "install/mirrors.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/value.hpp"
#include "util/write.hpp"
#include "version/requirement.hpp"

#include <sys/statvfs.h>

namespace cuenv {
namespace {

// pip says what it downloaded from 22.2 on.
bool can_report(Host& host, const PackageTool& pip, const Environment& environment)
{
  const std::string output = ask_installer(host, pip.with({"--version"}), environment).output;
  return Version::parse(leading_number(after(output, "pip "))) >= Version{22, 2};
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
            "lacks a version, try the other of --from pypi and --from conda, or widen the pin");
}

} // namespace

std::vector<Strings> install_commands(const Recipe& recipe, const Installers& installers,
                                      const std::string& work)
{
  std::vector<Strings> commands;
  if (!recipe.conda.empty()) {
    Strings& command = commands.emplace_back(installers.conda.program);
    append(command, {"create", "--yes", "--prefix", work + "/root", "--override-channels",
                     "--channel", "conda-forge"});
    append(command, recipe.conda);
  }
  if (!recipe.wheels.empty()) {
    Strings& command = commands.emplace_back(installers.wheels.program);
    append(command, installers.wheels.is_uv() ? Strings{"pip", "install"}
                                              : Strings{"install", "--no-user", "--no-compile"});
    append(command, {"--target", work + "/root", "--only-binary", ":all:"});
    append(command, installers.wheels.mirrors.options());
    if (installers.wheels.is_uv() && !installers.is_project_allowed) {
      command.emplace_back(k_uv_outside_project);
    }
    if (!recipe.resolves_wheels) {
      command.emplace_back("--no-deps");
    }
    append(command, recipe.wheels);
  }
  return commands;
}

FileMap run_installers(Host& host, const Recipe& recipe, const Installers& installers,
                       const std::string& work, Environment environment)
{
  // Gigabytes do not fit in many a /tmp, and here they are removed with the rest after a failure.
  make_private_directory(work + "/tmp");
  environment.set("TMPDIR", work + "/tmp");
  environment.set("CONDA_REGISTER_ENVS", "false");
  environment.set("MAMBA_REGISTER_ENVS", "false");

  pass_on(installers.wheels.mirrors, environment);
  const std::string report = work + "/tmp/report.json"; // it has the index's address
  if (!recipe.wheels.empty() && !installers.wheels.is_uv()
      && can_report(host, installers.wheels, environment)) {
    environment.set("PIP_REPORT", report);
  }
  for (const Strings& command : install_commands(recipe, installers, work)) {
    if (const Exit exit = run_installer(host, command, environment); !exit.ok()) {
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
