#pragma once

#include "host/host.hpp"
#include "toolchain/installation.hpp"

namespace cuenv {

// Where the parts of CUDA lie below one root, before any file is read.
struct Layout {
  Installation::Layout kind = Installation::Layout::plain;
  std::string root;
  Strings library_directories; // earlier ones win
  std::vector<Package> packages;
};

// A prefix can have two: its own and that of the wheels in it.
std::vector<Layout> layouts_at(Host& host, const std::string& root);

// The first of `directories` that has `name`, joined with it; empty if none has.
std::string find_in(Host& host, const Strings& directories, std::string_view name);

// The programs, headers and libdevice that go with the libraries of CUDA `major`.
Tools tools_of(Host& host, const Layout& layout, int major);

} // namespace cuenv
