#pragma once

#include "toolchain/host_compiler.hpp"
#include "toolchain/installation.hpp"

namespace cuenv {

// A library's file that cannot be loaded.
struct DamagedFile {
  std::string path;
  std::string problem; // "it is empty"
};

// A CUDA, and the cuDNN that goes with it.
struct Toolchain {
  // The toolchain's file for `name`; empty if it has none.
  std::string library(Host& host, const std::string& name) const;
  // The sonames in `needed` that it lacks.
  Strings lacks(Host& host, const Strings& needed) const;
  // The first of its libraries that is damaged, which takes opening them all.
  std::optional<DamagedFile> find_damage(Host& host) const;
  // The part that a library of this name belongs to; CUDA if there is no cuDNN.
  const Installation& part_for(std::string_view name) const;
  // CUDA, then cuDNN if there is one.
  std::vector<const Installation*> parts() const;
  bool has_part(const Installation& installation) const;

  Installation cuda;
  std::optional<Installation> cudnn;
  Tools tools; // CUDA's own, and what it borrows
  bool borrows_tools = false;
  std::optional<Installation> compiler; // the one whose nvcc it has, which may be `cuda`
  // The toolkit of the same major that the user had, and whose place in CUDA_HOME it takes.
  std::optional<Installation> replaced;

  // These are set only where the pin is for building.
  bool is_for_building = false;
  Strings lacks_for_building;                // "nvcc", "cublas_v2.h"
  bool lacks_cudnn_header = false;           // and the profile names a cuDNN
  bool can_compile = false;                  // nvcc lacks at most the header of some library
  std::optional<HostCompiler> host_compiler; // what nvcc gets in place of the usual one
};

} // namespace cuenv
