#pragma once

#include "python/gpu_packages.hpp"

// The compiled modules of packages that have nothing to do with the GPU, and that the job imports.
// A package may have hundreds, all built alike, so its largest stand for the rest.

namespace cuenv {

struct PlainModule {
  Package package;
  std::string top; // the name by which the job imports that
  std::string path;
  bool comes_before_gpu = false; // the job imports it before any GPU package
  bool follows_unknown = false;  // an earlier import may have loaded libraries that no model shows
};

// In the order of the job's imports.
std::vector<PlainModule> find_plain_modules(const PackageContext& context,
                                            std::span<const NativeDistribution> distributions,
                                            std::span<const GpuPackage> gpu_packages);

// Whether the import of a package, or of the parts of it in `imports`, loads the compiled module at
// `path` with nothing to catch a failure. It reads the package's source.
bool is_sure_to_load(Host& host, const Python& python, const Imports& imports,
                     const std::string& path);

} // namespace cuenv
