#pragma once

#include "protocol/library_names.hpp"
#include "version/version.hpp"

// What NVIDIA's libraries are, how they belong together and what they open later.

namespace cuenv {

// "libcudart" for a name or a path, also for that of a private copy.
std::string library_stem(std::string_view name);
// Whether the name is that of a wheel's own copy of a library, which has a hash in it:
// libcudart-d0da41ae.so.11.0 or libcudart.3eda8113.so.13. Its soname may or may not have the hash.
bool is_private_copy(std::string_view name);
LibraryKind kind_of(std::string_view name);
bool is_pinned(std::string_view name);
// Pinned, a companion or the driver's.
bool is_cuda_library(std::string_view name);
bool is_cudnn(std::string_view name);
// The numbers after ".so.".
Version version_suffix(std::string_view name);

// A part of CUDA that is released and packaged as one.
struct Component {
  std::string_view title;  // "cuBLAS"
  std::string_view prefix; // of the stems of its libraries
  std::string_view wheel;  // nvidia-WHEEL, and the folder below nvidia/ with "_" for "-"
  std::string_view extra;  // of the cuda-toolkit wheel
  std::string_view conda;  // from CUDA 12 on
  bool is_core;            // part of what `cuenv install` provides
};

const std::vector<Component>& components();
// Null for a library of no listed component.
const Component* component_of(std::string_view name);

// Which cuDNN library opens which, for one major. Later majors are read from their own strings.
struct SubLibraries {
  int major;
  std::string_view opener;
  std::string_view required;
  std::string_view optional;
};

std::span<const SubLibraries> sub_libraries();
// The sonames that a cuDNN of this major cannot do without.
Strings required_sub_libraries(int major);

// "nvidia-cublas-cu12" for "cublas" and 12. From CUDA 13 on only cuDNN keeps the suffix.
std::string wheel_name(std::string_view component, int cuda_major);

// The toolkit's programs.
const Strings& tool_names();

} // namespace cuenv
