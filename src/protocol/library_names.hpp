#pragma once

#include <string_view>

// What a library is, by its name alone. The guard uses this too, so it allocates and throws
// nothing.

namespace cuenv {

enum class LibraryKind {
  other,
  pinned,     // the toolkit's own, and cuDNN
  companion,  // versioned apart from the toolkit
  driver,     // comes with the kernel module, never from a toolchain
  incidental, // lies in a toolkit's directory without being part of what is pinned
};

struct LibraryName {
  std::string_view stem; // a trailing * stands for any ending
  LibraryKind kind;
};

// From catalog/libraries.toml.
constexpr LibraryName k_library_names[] = {
#include "library_kinds.inc"
};

constexpr std::string_view file_name_of(std::string_view path)
{
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

// "libcublas" for "/opt/lib/libcublas.so.11"; empty unless the name ends in .so and a version.
// A wheel's renamed copy keeps its hash, so the guard does not redirect it: the toolchain's file
// would lack that copy's symbol versions.
constexpr std::string_view stem_of(std::string_view path)
{
  std::string_view name = file_name_of(path);
  name.remove_suffix(name.size() - (name.find_last_not_of("0123456789.") + 1));
  const bool is_library = name.ends_with(".so");
  name.remove_suffix(is_library ? 3 : name.size());
  return name;
}

constexpr LibraryKind kind_of_stem(std::string_view stem)
{
  for (const LibraryName& row : k_library_names) {
    const bool is_prefix = row.stem.ends_with('*');
    if (is_prefix ? stem.starts_with({row.stem.data(), row.stem.size() - 1}) : stem == row.stem) {
      return row.kind;
    }
  }
  return LibraryKind::other;
}

} // namespace cuenv
