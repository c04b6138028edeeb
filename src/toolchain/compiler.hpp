#pragma once

#include "toolchain/discovery.hpp"
#include "toolchain/pin.hpp"

// Where a toolchain gets its nvcc and its other tools from.

namespace cuenv {

// What keeps an installation from building against its own libraries: "nvcc", "cublas_v2.h".
Strings lacks_for_building(Host& host, const Installation& cuda);

// Sets the toolchain's tools, its compiler and what it stands in for. Its parts are chosen already.
void equip(Host& host, const Pin& pin, Discovery& discovery, Toolchain& toolchain);

// The first of `directories` that has `name`, joined with it; empty if none has.
std::string find_in(Host& host, const Strings& directories, std::string_view name);

// The real file that does the work of `program`, past links and scripts that only exec another.
std::string behind_wrappers(Host& host, const std::string& program);
// The exact release of the nvcc at `path`, which may be such a wrapper.
Version release_of_nvcc(Host& host, const std::string& path);

} // namespace cuenv
