// The nvcc that a build would run, and the CUDA runtime that an earlier build has linked in.

#include "catalog/compiler.hpp"
#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "host/process.hpp"
#include "observe/observers.hpp"
#include "toolchain/compiler.hpp"

namespace cuenv {
namespace {

Nvcc nvcc_at(Host& host, const std::string& path)
{
  return {behind_wrappers(host, path), release_of_nvcc(host, path)};
}

// Unknown if the file has no runtime in it, or does not tell which.
Version static_runtime_in(const ElfFile& file)
{
  if (find_by(file.needed, library_stem, "libcudart")) {
    return {};
  }
  // From CUDA 13 on, machine code that is not compressed names its compiler.
  const std::string_view banner =
      after(file.section(".nv_fatbin"), "Cuda compilation tools, release ");
  const Version compiled_by = Version::parse(leading_number(banner.substr(0, 16)));
  const std::string_view constants = file.section(".rodata");
  if (search(constants, "/cudart.shm.") == std::string_view::npos) {
    return file.section(".nvFatBinSegment").empty() ? Version() : compiled_by;
  }
  Version marked;
  for (const auto& [major, mark] : compiler_catalog().runtime_marks) {
    marked = search(constants, mark) == std::string_view::npos ? marked : Version{major};
  }
  return compiled_by[0] >= marked[0] ? compiled_by : marked;
}

} // namespace

CompilerEvidence observe_own_compiler(Host& host, const Selection& selection)
{
  const std::optional<Toolchain>& toolchain = selection.toolchain;
  if (!toolchain || !toolchain->is_for_building || !toolchain->compiler) {
    return {};
  }
  return {.own = nvcc_at(host, toolchain->tools.programs.at("nvcc"))};
}

CompilerEvidence observe_compiler(Host& host, const Plan& plan)
{
  CompilerEvidence found = observe_own_compiler(host, plan.selection);
  const std::optional<Build>& build = plan.intent.build;
  if (!build && !plan.intent.profile.compiler) {
    return found;
  }
  const Environment& environment = plan.job_environment;
  std::string nvcc = build ? build->nvcc : "";
  found.named_by = build ? build->nvcc_named_by : "";
  const auto may_be = [&](Build::Tool tool) { return !build || build->tool == tool; };
  const auto take = [&](const char* variable, const std::string& named) {
    if (nvcc.empty() && !named.empty() && host.is_executable(named)) {
      nvcc = named;
      found.named_by = variable;
    }
  };
  // PyTorch goes by CUDA_HOME, which is cuenv's own unless the profile or the command sets it.
  if (const std::string home = environment.text("CUDA_HOME");
      plan.view && home != plan.view->cuda_home && may_be(Build::Tool::python)) {
    take("CUDA_HOME", home + "/bin/nvcc");
  }
  if (may_be(Build::Tool::cmake) || may_be(Build::Tool::python)) {
    take("CUDACXX", nvcc_named_in(environment.text("CUDACXX")));
  }
  if (nvcc.empty()) {
    nvcc = find_program(host, "nvcc", environment);
  }
  // Many a makefile and PyTorch go by CUDA_HOME, or by the usual place, when PATH has none.
  if (nvcc.empty() && !(build && build->tool == Build::Tool::nvcc)) {
    const std::string home = environment.text("CUDA_HOME");
    nvcc = find_in(host, {home.empty() ? "/usr/local/cuda" : home}, "bin/nvcc");
  }
  if (!nvcc.empty() && host.is_executable(nvcc)) {
    found.in_use = nvcc_at(host, nvcc);
  }
  if (build && !build->cached_nvcc.empty()) {
    found.cached = nvcc_at(host, build->cached_nvcc);
  }
  return found;
}

std::map<std::string, Version> observe_static_runtimes(Host& host, const Evidence& evidence)
{
  std::map<std::string, Version> runtimes;
  // A package's files are too large to search, and its metadata says what it is built for.
  if (!evidence.is(Command::Kind::native) && !evidence.is(Command::Kind::library)) {
    return runtimes;
  }
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    const auto file = ElfFile::open(host, object.path);
    const bool may_have_one =
        object.path == evidence.command->executable || !file->section(".nvFatBinSegment").empty();
    if (may_have_one && !is_cuda_library(object.soname)) {
      if (const Version runtime = static_runtime_in(*file)) {
        runtimes[object.real_path] = runtime;
      }
    }
  }
  return runtimes;
}

} // namespace cuenv
