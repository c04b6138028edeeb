#include "catalog/libraries.hpp"

#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr SubLibraries k_sub_libraries[] = {
    {8, "libcudnn", "ops_infer ops_train cnn_infer cnn_train adv_infer adv_train", ""},
    {9, "libcudnn", "graph ops cnn adv", "ext"},
    {9, "libcudnn_graph", "engines_precompiled engines_runtime_compiled heuristic",
     "engines_tensor_ir"},
};

} // namespace

std::string library_stem(std::string_view name)
{
  constexpr size_t k_tag = 9; // "-" or ".", and eight hexadecimal digits
  std::string_view stem = stem_of(name);
  // A wheel that was repaired twice has two tags.
  while (stem.size() > k_tag && stem.find_last_not_of("0123456789abcdef") == stem.size() - k_tag
         && is_one_of(stem.substr(stem.size() - k_tag, 1), {"-", "."})) {
    stem.remove_suffix(k_tag);
  }
  return std::string(stem);
}

bool is_private_copy(std::string_view name)
{
  return library_stem(name) != stem_of(name);
}

LibraryKind kind_of(std::string_view name)
{
  return kind_of_stem(library_stem(name));
}

bool is_pinned(std::string_view name)
{
  return kind_of(name) == LibraryKind::pinned;
}

bool is_cuda_library(std::string_view name)
{
  const LibraryKind kind = kind_of(name);
  return kind != LibraryKind::other && kind != LibraryKind::incidental;
}

bool is_cudnn(std::string_view name)
{
  return file_name_of(name).starts_with("libcudnn") && is_pinned(name);
}

Version version_suffix(std::string_view name)
{
  return Version::parse(after(file_name_of(name), ".so."));
}

const std::vector<Component>& components()
{
  static const std::vector<Component> table{
      {"CUDA runtime", "libcudart", "cuda-runtime", "cudart", "cuda-cudart", true},
      {"cuBLAS", "libcublas", "cublas", "cublas", "libcublas", true},
      {"cuFFT", "libcufft", "cufft", "cufft", "libcufft", true},
      {"cuRAND", "libcurand", "curand", "curand", "libcurand", true},
      {"cuSOLVER", "libcusolver", "cusolver", "cusolver", "libcusolver", true},
      {"cuSPARSE", "libcusparse", "cusparse", "cusparse", "libcusparse", true},
      {"NVRTC", "libnvrtc", "cuda-nvrtc", "nvrtc", "cuda-nvrtc", true},
      {"nvJitLink", "libnvJitLink", "nvjitlink", "nvjitlink", "libnvjitlink", true},
      {"CUPTI", "libcupti", "cuda-cupti", "cupti", "cuda-cupti", true},
      {"cuDNN", "libcudnn", "cudnn", "", "cudnn", true},
      {"cuFile", "libcufile", "cufile", "cufile", "libcufile", false},
      {"NVTX", "libnvToolsExt", "nvtx", "nvtx", "cuda-nvtx", false},
      {"nvJPEG", "libnvjpeg", "nvjpeg", "nvjpeg", "libnvjpeg", false},
      {"NPP", "libnpp", "npp", "npp", "libnpp", false},
  };
  return table;
}

const Component* component_of(std::string_view name)
{
  for (const Component& component : components()) {
    if (file_name_of(name).starts_with(component.prefix) && is_pinned(name)) {
      return &component;
    }
  }
  return nullptr;
}

std::span<const SubLibraries> sub_libraries()
{
  return k_sub_libraries;
}

std::string wheel_name(std::string_view component, int cuda_major)
{
  return cuda_major >= 13 && component != "cudnn"
             ? sformat("nvidia-{}", component)
             : sformat("nvidia-{}-cu{}", component, cuda_major);
}

Strings required_sub_libraries(int major)
{
  Strings names;
  for (const SubLibraries& row : k_sub_libraries) {
    for (const std::string& part : words(row.major == major ? row.required : "")) {
      names.push_back(sformat("libcudnn_{}.so.{}", part, major));
    }
  }
  return names;
}

const Strings& tool_names()
{
  static const Strings names{
      "bin2c",     "compute-sanitizer", "cu++filt", "cuda-gdb", "cuda-memcheck",
      "cuobjdump", "fatbinary",         "nvcc",     "nvdisasm", "nvlink",
      "nvprof",    "nvprune",           "ptxas",    "tileiras"};
  return names;
}

} // namespace cuenv
