#pragma once

#include "python/native_modules.hpp"
#include "python/requirements.hpp"

namespace cuenv {

// A requirement on another GPU package that is absent, or there in another version.
struct UnmetRequirement {
  Requirement requirement;
  std::string installed;         // its version; empty if it is absent
  Strings absent_modules;        // what it would let a script import, and nothing else does
  bool is_between_parts = false; // both are parts of one framework, which are released together
};

// A distribution with GPU code or with a need for CUDA, or one that the catalog knows.
struct GpuPackage {
  // "torchvision 0.21.0".
  std::string describe() const { return package.name + " " + package.version; }
  // The first of `modules`, which stands for the package where no file tells otherwise.
  const std::string& module() const { return modules.front(); }
  bool loads_libraries() const { return !native_modules.empty() || !opens.empty(); }

  Package package;
  std::string source_tree;           // of an editable install
  CatalogEntry entry;                // the rows for its release; blank if the catalog has none
  Strings modules;                   // by which a script imports it
  std::string framework;             // the name of the one that it is part of, or is built on
  bool is_part_of_framework = false; // then the framework's model says what loads
  bool is_support = false;           // it only holds libraries for others, as NVIDIA's wheels do
  bool is_from_conda = false;
  Version cuda;                             // what it was built for, as far as is known
  std::vector<Step> opens;                  // what it opens by itself
  std::vector<NativeModule> native_modules; // those that have to do with the GPU
  std::optional<MissingBuild> missing_build;
  std::vector<NativeModule> stale_modules; // there only for other Pythons
  std::vector<NativeModule> lost_modules;  // recorded, and not on the disk
  Strings lost_support_libraries;          // the same
  Strings linked_modules; // the packages whose libraries its own link to, by their modules
  std::vector<UnmetRequirement> unmet_requirements;
};

std::vector<GpuPackage> find_gpu_packages(const PackageContext& context,
                                          const std::vector<NativeDistribution>& distributions,
                                          const std::vector<Framework>& frameworks);

// The name of the framework that a library of this name is part of; empty if there is none.
std::string framework_of_library(Host& host, const std::string& name);

} // namespace cuenv
