#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "gpu/this_machine.hpp"
#include "observe/observers.hpp"
#include "toolchain/library_files.hpp"

namespace cuenv {
namespace {

// Whether a library that the environment's wheels lack comes from a toolkit of their own release,
// as in NVIDIA's images. Where the user has pinned nothing, that is as good as the toolchain's own.
bool completes_toolchain(Host& host, const Evidence& evidence, const std::string& name,
                         const std::string& real_path)
{
  if (!evidence.runs_on_wheels() || evidence.has_users_pin() || !is_pinned(name)
      || is_cudnn(name)) {
    return false;
  }
  const std::string nvcc = host.find_upward(dir_name(real_path), "bin/nvcc");
  const Version release = nvcc.empty() ? Version() : tool_version(host, nvcc);
  const bool is_systems = is_one_of(nvcc, {"/bin/nvcc", "/usr/bin/nvcc", "/usr/local/bin/nvcc"});
  return release && !is_systems && release.first(2) == evidence.toolchain()->cuda.version.first(2);
}

LibraryEvidence observe_library(Host& host, const Evidence& evidence, const Object& object,
                                const std::string& name)
{
  const std::string stem = library_stem(name);
  if (stem == "libcuda") {
    return {.is_stub_driver = is_stub_driver(host, object.real_path)};
  }
  const PinnedFile* pinned = evidence.pinned_file(name);
  const bool tells_cuda = stem == "libcudnn_ops_infer" || stem == "libcudnn_adv";
  return {.release = release_of_library(host, object.real_path),
          .built_for_cuda = tells_cuda ? cuda_of_cudnn(host, object.real_path) : Version(),
          .is_pinned_build = pinned ? is_same_build(host, pinned->path, object.path)
                                    : completes_toolchain(host, evidence, name, object.real_path)};
}

} // namespace

std::map<std::string, LibraryEvidence> observe_libraries(Host& host, const Evidence& evidence)
{
  std::map<std::string, LibraryEvidence> libraries;
  for (const Simulation& simulation : evidence.simulations) {
    std::map<const Component*, Strings> families;
    for (const Object* object : simulation.objects()) {
      const std::string name = simulation.cuda_name_of(*object);
      if (!is_cuda_library(name) || is_private_copy(object->path)) {
        continue;
      }
      if (!libraries.contains(object->real_path)) {
        libraries[object->real_path] = observe_library(host, evidence, *object, name);
      }
      if (const Component* component = component_of(name)) {
        families[component].push_back(object->real_path);
      }
    }
    for (const auto& [component, paths] : families) {
      for (const std::string& path : paths) {
        for (const std::string& neighbour : paths) {
          if (has_other_build_beside(host, neighbour, path)) {
            append_unique(libraries[path].displaces_beside, neighbour);
          }
        }
      }
    }
  }
  return libraries;
}

std::map<std::string, GpuCode> observe_gpu_code(Host& host, const Evidence& evidence)
{
  std::map<std::string, GpuCode> code;
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    // NVIDIA's own libraries are judged by their release.
    if (is_cuda_library(object.soname) || code.contains(object.real_path)) {
      continue;
    }
    const auto file = ElfFile::open(host, object.path);
    if (const std::string_view section = file->section(".nv_fatbin"); !section.empty()) {
      code[object.real_path] = {
          section.size(), read_fatbin(section),
          read_fatbin(file->section("__nv_relfatbin")).value_or(std::vector<GpuContainer>())};
    }
  }
  return code;
}

} // namespace cuenv
