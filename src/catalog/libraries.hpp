#pragma once

#include "protocol/library_names.hpp"
#include "version/version.hpp"

// What NVIDIA's libraries are and how they belong together, by their names alone. The facts are
// those of catalog/libraries.toml.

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
  std::string title;    // "cuBLAS"
  std::string prefix;   // of the stems of its libraries
  std::string wheel;    // nvidia-WHEEL, and the folder below nvidia/ with "_" for "-"
  std::string extra;    // of the cuda-toolkit wheel; may be empty
  std::string conda;    // from CUDA 12 on
  bool is_core = false; // part of what `cuenv install` provides
};

const std::vector<Component>& components();
// Null for a library of no listed component.
const Component* component_of(std::string_view name);

// "libcusolver.so.10" for libcusolver and CUDA 11.0; empty if that is not known.
std::string soname_in(std::string_view stem, const Version& cuda);
// The CUDA that a soname implies: "12" for libcublas.so.12, "9.0" for libcudart.so.9.0. Unknown for
// one that several majors share.
Version cuda_of_soname(std::string_view soname);

// Which parts one of cuDNN's libraries opens, in one major.
struct SubLibraries {
  int major = 0;
  std::string opener;
  Strings required;
  Strings optional;
};

std::span<const SubLibraries> sub_libraries();
// The sonames that a cuDNN of this major cannot do without.
Strings required_sub_libraries(int major);

// "nvidia-cublas-cu12" for "cublas" and 12. From CUDA 13 on only cuDNN keeps the suffix.
std::string wheel_name(std::string_view component, int cuda_major);
// "nvidia-nccl-cu12" for libnccl.so.2 and 12. Empty for a library that is in no such wheel.
std::string companion_wheel_with(std::string_view name, int cuda_major);

// The toolkit's programs.
const Strings& tool_names();

// As cuInit is, and cudaFree is not.
bool is_driver_symbol(std::string_view name);

} // namespace cuenv
