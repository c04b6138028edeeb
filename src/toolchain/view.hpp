#pragma once

#include "host/host.hpp"
#include "toolchain/toolchain.hpp"

namespace cuenv {

// One toolchain and nothing else, in two immutable directories that are named after their content.
// One has its libraries for the loader. The other is a toolkit in NVIDIA's layout, for builds.
struct View {
  // Builds it unless it is there and whole.
  static View of(Host& host, const Toolchain& toolchain);

  std::string libraries;
  std::string programs;       // empty if the toolchain has no tools
  std::string cuda_home;      // the real root where that will do
  std::string host_compilers; // has gcc and g++; empty unless the usual ones are replaced
};

// A directory, kept like a view, that has the driver's library as libcuda.so and as libcuda.so.1.
std::string links_to_driver(Host& host, const std::string& real_path);

// Removes the views none of whose libraries exist any more on any machine, and returns their
// number. Any other may be in use by a job.
size_t remove_dead_views(Host& host);

} // namespace cuenv
