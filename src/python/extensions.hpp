#pragma once

#include "host/host.hpp"
#include "python/framework.hpp"
#include "python/metadata.hpp"

namespace cuenv {

// A distribution with compiled code, and that code.
struct NativeDistribution {
  Package package;
  std::vector<RecordedFile> libraries;
};

std::vector<NativeDistribution> native_distributions(Host& host, const Python& python);

// The top-level name by which a script imports the package of a library. One at the top of the site
// directory, as flash_attn_2_cuda is, goes by its distribution.
std::string module_of(const Package& package, const RecordedFile& library);

// A module of another distribution that is loaded once a framework is: flash-attn's, bitsandbytes'.
struct Extension {
  const Package* package;
  std::string module; // the top-level name that a script would import
  Strings builds;     // alternative files, of which the package loads one
};

std::vector<Extension> extensions_of(Host& host, const Framework& framework,
                                     const std::vector<NativeDistribution>& distributions,
                                     const Environment& environment);

} // namespace cuenv
