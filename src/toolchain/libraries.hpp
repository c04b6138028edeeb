#pragma once

#include "host/host.hpp"
#include "profile/version.hpp"
#include "protocol/library_names.hpp"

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

// A dlopen that one of NVIDIA's libraries makes when it is first used.
struct LateOpen {
  Strings names; // tried in turn
  bool is_required = false;
};

std::vector<LateOpen> late_opens(Host& host, const std::string& path);
// The sonames that a cuDNN of this major cannot do without.
Strings required_sub_libraries(int major);
// The library name that starts with `prefix` among a file's strings; empty if there is none.
std::string name_in(Host& host, const std::string& path, std::string_view prefix);

// The version of the cuDNN file at `path`, from its own contents or its name.
Version cudnn_version_of(Host& host, const std::string& path);
// The CUDA that the cuDNN beside `path` was built for; unknown if it does not say.
Version cuda_of_cudnn(Host& host, const std::string& path);
// Whether two files of one component, by their real paths, were not released together.
bool are_from_two_releases(Host& host, const std::string& first, const std::string& second);
// The release that a ptxas or an nvcc prints, from its file.
Version tool_version(Host& host, const std::string& path);

// The toolkit's programs.
const Strings& tool_names();

} // namespace cuenv
