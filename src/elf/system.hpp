#pragma once

#include "elf/elf_file.hpp"
#include "elf/ld_cache.hpp"
#include "host/host.hpp"

namespace cuenv {

// What one ld.so has built in. It is read from the loader's own file, because a program's
// PT_INTERP, not the machine, decides the default directories and the cache.
struct LoaderSystem {
  // One instance for each of the host's loaders.
  static const LoaderSystem& of(Host& host, const std::string& interpreter);
  // The loader of this machine's own programs.
  static const LoaderSystem& native(Host& host);

  std::string interpreter;
  bool is_glibc = false;
  int glibc_minor = 0;                 // 36 for glibc 2.36
  bool asserts_on_unversioned = false; // see binding.cpp
  Strings default_directories;
  std::string lib; // what $LIB stands for
  std::string cache_path;
  std::string preload_path;
  Capabilities capabilities;
  Strings subdirectories; // tried in this order below each search directory, before itself
  LdCache cache;

private:
  void read(Host& host);

  std::string m_cache_bytes;
};

} // namespace cuenv
