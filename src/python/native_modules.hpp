#pragma once

#include "python/framework.hpp"

// Which of a distribution's native files are builds of one module, and which of those it loads.

namespace cuenv {

struct NativeModule {
  std::string package_module; // the name by which a script imports the package that holds it
  std::string own_name;       // by which it is imported itself; empty for a plain library
  Strings builds;             // alternative files, of which the package loads one
  bool is_optional = false;   // the catalog says that the package works without it
};

// A package has builds for several CUDAs, and none that it would take.
struct MissingBuild {
  std::string wanted;   // the file that it would open
  Strings offered;      // the CUDAs that it has builds for
  std::string variable; // the one that chose it, if any did
};

struct NativeModules {
  std::vector<NativeModule> modules;
  std::vector<NativeModule> stale_modules; // those that it has only for other Pythons
  std::optional<MissingBuild> missing_build;
};

// `framework` is the one that the distribution is built on, and may be null.
NativeModules native_modules_of(const PackageContext& context,
                                const NativeDistribution& distribution, const CatalogEntry& entry,
                                const Framework* framework);

// Whether a library is only there to be linked to, as NVIDIA's and a wheel's private copies are.
bool is_support_library(const std::string& path);
// The name by which a script imports the package of a library. One at the top of the site
// directory, as flash_attn_2_cuda is, goes by its distribution.
std::string package_module_of(const PackageContext& context, const NativeDistribution& distribution,
                              const RecordedFile& library);

} // namespace cuenv
