#pragma once

#include "version/requirement.hpp"

// The builds that can be installed, from catalog/builds.toml and catalog/torch_index.toml.

namespace cuenv {

struct PackageBuild {
  // The distribution alone.
  std::string name() const;
  // "2.14.1+cu126" for one from PyTorch's index.
  std::string full_version() const;
  // Whether NVIDIA's wheels come with it whatever is asked for, as they do with PyTorch.
  bool requires_its_cuda() const { return pins_cudnn && wheel == bare_wheel; }
  bool runs_on_python(const Version& python) const;
  // Whether it has machine code for a compute capability, or compiles its kernels itself.
  bool has_code_for(int capability) const;

  std::string wheel;      // the distribution, with the extras that bring NVIDIA's libraries
  std::string bare_wheel; // what to ask for where those come from elsewhere
  std::string version;
  PackageVersion release;
  Version oldest_python;
  Version newest_python; // unknown if any later one will do
  Version glibc;
  std::vector<Version> cudas; // a framework has one
  Version cudnn;              // the oldest that it takes
  bool pins_cudnn = false;
  std::vector<int> gpus;            // none if it compiles its kernels at run time
  int ptx = 0;                      // the lowest capability that it has PTX for, or 0
  std::optional<Requirement> torch; // what it requires of PyTorch
  std::string variant;              // "cu126" on PyTorch's index; empty on PyPI
};

// Those of a package by the name that it is imported by, or of "cudnn", oldest first.
std::span<const PackageBuild> builds_of(const std::string& package, const std::string& machine);

// Where PyTorch's index is, without the variant.
const std::string& torch_index_address();
// Whether that index has a package for each of PyTorch's CUDAs.
bool is_on_torch_index(const std::string& package);

} // namespace cuenv
