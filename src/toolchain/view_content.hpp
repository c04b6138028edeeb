#pragma once

#include "toolchain/toolchain.hpp"

// What the two directories of a view hold.

namespace cuenv {

// In a file's content, this becomes the directory's own path as a word of the shell's.
constexpr std::string_view k_own_directory = "@CUENV_DIRECTORY@";

// Paths below one directory, and the link target or the content of each.
struct ViewContent {
  FileMap links;
  FileMap files; // executable
};

// lib64/, with a link for every name that the toolchain's libraries get asked by.
// They look for one another in $ORIGIN, which is then this directory.
ViewContent libraries_of(Host& host, const Toolchain& toolchain);

// Whether the toolchain's own root has NVIDIA's layout and all that a generated one would.
bool is_own_root(Host& host, const Toolchain& toolchain);
// A toolkit in NVIDIA's layout. `libraries` is the result of `libraries_of`.
ViewContent root_of(Host& host, const Toolchain& toolchain, const ViewContent& libraries);

} // namespace cuenv
