#pragma once

#include "toolchain/discovery.hpp"
#include "toolchain/layout.hpp"
#include "toolchain/pin.hpp"

// Where a toolchain gets its nvcc and its other tools from.

namespace cuenv {

// What keeps an installation from building against its own libraries: "nvcc", "cublas_v2.h".
Strings lacks_for_building(Host& host, const Installation& cuda);

// The distribution's header lies where the host compiler finds it, and is not looked for.
bool lacks_header(const Installation& cudnn);

// Sets the toolchain's tools, its compiler and what it stands in for. Its parts are chosen already.
void equip(Host& host, const Pin& pin, Discovery& discovery, Toolchain& toolchain);

// The path at the start of a value such as "/opt/cuda/bin/nvcc -O2". Empty for one that names
// another compiler, or has a compiler cache in front.
std::string nvcc_named_in(const std::string& value);
// The real file that does the work of `program`, past links and scripts that only exec another.
std::string behind_wrappers(Host& host, const std::string& program);
// The exact release of the nvcc at `path`, which may be such a wrapper.
Version release_of_nvcc(Host& host, const std::string& path);

} // namespace cuenv
