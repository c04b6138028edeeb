#include "job/image.hpp"

#include "host/directories.hpp"
#include "job/shell_script.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

constexpr const char* k_usual_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// Apptainer passes the caller's variables on, but for the search paths, and then runs the image's
// scripts. Those of a converted Docker image hold its ENV lines.
void start_as_apptainer(Host& inside, Image& image)
{
  Environment& environment = image.environment;
  environment.set("PATH", k_usual_path);
  environment.set("LD_LIBRARY_PATH", std::nullopt);
  for (const std::string& path : inside.glob("/.singularity.d/env", "*.sh")) {
    // The others are Apptainer's own, and add what it mounts at the start.
    const std::string name = base_name(path);
    if (!name.ends_with("environment.sh") && !has(name, "docker")) {
      continue;
    }
    const ShellScript script = ShellScript::at(inside, path);
    if (!script.is_whole) {
      image.unverified.push_back(sformat("{} is larger than 1 MiB, and was not read", path));
      continue;
    }
    for (const auto& [words, is_certain] : commands_in_script(script.text)) {
      for (size_t index = words[0] == "export" ? 1 : 0; index < words.size(); ++index) {
        const std::string variable(before(words[index], "="));
        if (words[0] == "export" && variable == words[index]) {
          continue;
        }
        const std::optional<std::string> value =
            expand_word(after(words[index], "="), environment, Unset::is_empty);
        if (!is_certain || !value || variable == words[index] || !is_variable_name(variable)) {
          append_unique(image.unverified,
                        sformat("{} does more than set variables, which is not followed", path));
          break;
        }
        environment.set(variable, value);
      }
    }
  }
}

// Nothing in such a directory says how it is started, so it gets what `chroot` would give it.
void start_as_chroot(Image& image)
{
  Environment& environment = image.environment;
  const std::string path = environment.text("PATH");
  environment.set("PATH", path.empty() ? k_usual_path : path + ":" + k_usual_path);
  image.unverified.emplace_back(
      "the image does not record its variables, so it gets this shell's; to give it those of its "
      "ENV lines, put `env NAME=value` in front of the command");
}

} // namespace

Image Image::at(Host& outside, const std::string& directory, const Environment& inherited)
{
  if (!outside.is_directory(directory)) {
    throw bad_input(
        sformat("{} is not a directory", directory),
        "unpack the image first, with `apptainer build --sandbox DIR IMAGE` or with `docker "
        "export CONTAINER | tar -x -C DIR`");
  }
  const std::string root = outside.real_path(directory);
  const std::string scratch = private_directory(outside, "cuenv");
  claim_private_directory(scratch);
  Image image{root, FileSystem(root, scratch + "/images"), inherited};
  make_directories(scratch + "/images");
  Host inside(image.files, {});
  if (inside.first_existing("/", {"bin", "lib", "lib64", "usr"}).empty()) {
    throw bad_input(sformat("{} is no root of a file system: it has no bin, lib or usr", directory),
                    "name the directory that holds those; `docker save` gives layers, and `docker "
                    "export` the files");
  }
  if (inside.is_directory("/.singularity.d")) {
    start_as_apptainer(inside, image);
  } else {
    start_as_chroot(image);
  }
  return image;
}

} // namespace cuenv
