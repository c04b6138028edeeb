#include "verify/wording.hpp"

#include "toolchain/libraries.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

const Request& request_of(const Simulation& simulation, const Object& object)
{
  return simulation.process.requests()[object.request];
}

// The file whose RPATH or RUNPATH led to the object.
std::string path_owner(const Simulation& simulation, const Object& object)
{
  const Request& request = request_of(simulation, object);
  const Index owner = request.attempts.empty() ? k_no_index : request.attempts.back().owner;
  return owner == k_no_index ? simulation.requester_of(request)
                             : simulation.process.objects()[owner].real_path;
}

} // namespace

std::string route_of(const Simulation& simulation, const Object& object)
{
  switch (const Via via = request_of(simulation, object).via) {
  case Via::rpath:
  case Via::runpath:
    return sformat("through the {} of {}", name_of(via), path_owner(simulation, object));
  case Via::path:
    return "by its full path";
  case Via::default_directory:
    return "from a default directory";
  default:
    return sformat("through {}", name_of(via));
  }
}

std::string how_to_avoid(const Facts& facts, const Simulation& simulation, const Object& object)
{
  const std::string directory = dir_name(object.path);
  switch (request_of(simulation, object).via) {
  case Via::library_path:
    if (facts.toolchain()
        && is_same_file(facts.toolchain()->library(object.file->soname), object.path)) {
      return "it is the toolchain's: keep one set of NVIDIA's wheels on Python's path, or set "
             "cuda_root to the set to use";
    }
    return sformat("take {} off {}{}", directory,
                   contains(facts.profile.library_path, directory) ? "library_path"
                                                                   : "LD_LIBRARY_PATH",
                   facts.is_ambient ? ", or start the command with `cuenv run`" : "");
  case Via::preload:
    return sformat("take {} out of LD_PRELOAD", object.path);
  case Via::rpath:
  case Via::runpath:
  case Via::path:
    return sformat("remove or upgrade the package that holds {}", object.real_path);
  default:
    return sformat("install the whole toolchain with `{}`{}", install_command(facts),
                   facts.is_ambient ? " and start the command with `cuenv run`" : "");
  }
}

std::string install_command(const Facts& facts)
{
  const bool is_named = !facts.is_ambient && facts.profile.name != "auto";
  return "cuenv install" + (is_named ? " " + shell_word(facts.profile.name) : "");
}

std::string pip_command(const Facts& facts, std::string_view verb, const Strings& arguments)
{
  const std::optional<Python>& python = facts.target.python;
  const std::string executable = python ? shell_word(python->executable) : "python";
  const bool is_uv =
      python && !python->distribution("pip")
      && has(read_file(python->prefix + "/pyvenv.cfg", 4096).value_or(""), "\nuv = ");
  return is_uv ? sformat("uv pip {} --python {} {}", verb, executable, shell_words(arguments))
               : sformat("{} -m pip {} {}{}", executable, verb, verb == "uninstall" ? "-y " : "",
                         shell_words(arguments));
}

std::string how_to_reinstall(const Facts& facts, const std::string& path)
{
  const std::string real = real_path(path);
  for (const auto& [package, libraries] : facts.native_distributions) {
    for (const RecordedFile& library : libraries) {
      if (real.ends_with("/" + library.path)) {
        return sformat("run `{}`", pip_command(facts, "install",
                                               {"--force-reinstall", "--no-deps",
                                                package->name + "==" + package->version}));
      }
    }
  }
  return sformat(
      "install the package that holds {} again, or copy it with `cp -a`, which keeps links", real);
}

Finding hidden_devices(const Facts& facts)
{
  return {Code::gpu_hidden,
          facts.profile.gpu == GpuMode::required ? Severity::error : Severity::note,
          sformat("CUDA_VISIBLE_DEVICES={} hides every GPU",
                  shell_word(facts.target.environment.text("CUDA_VISIBLE_DEVICES"))),
          "unset CUDA_VISIBLE_DEVICES, or set it to an index from `nvidia-smi -L`; under Slurm, "
          "ask for --gres=gpu:1"};
}

Finding missing_python(const Profile& profile)
{
  return {Code::missing_framework, Severity::error,
          sformat("{}: python names {}, which has no bin/python", profile.file, profile.python),
          sformat("create it with `python3 -m venv {}`, or correct the path",
                  shell_word(profile.python))};
}

std::string dotted(int number)
{
  return sformat("{}.{}", number / 10, number % 10);
}

} // namespace cuenv
