#pragma once

#include "host/host.hpp"
#include "toolchain/toolchain.hpp"

namespace cuenv {

// An immutable directory, named after its content, that holds one toolchain and nothing else:
// lib64/ has a link for every name that its libraries get asked by, bin/ a wrapper for each tool.
// With include/ and nvvm/libdevice/ it also stands in as CUDA_HOME.
struct View {
  // Builds it unless it is there and whole.
  static View of(Host& host, const Toolchain& toolchain);

  std::string directory;
  std::string libraries;
  std::string programs;  // empty if the toolchain has no tools
  std::string cuda_home; // the real root if that has the standard layout
};

// A directory, kept like a view, that has the driver's library as libcuda.so and as libcuda.so.1.
std::string links_to_driver(Host& host, const std::string& real_path);

// Removes the views none of whose libraries exist any more, and returns their number. Any other may
// be in use by a job, on this machine or another.
size_t remove_dead_views(Host& host);

} // namespace cuenv
