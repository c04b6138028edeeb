#pragma once

#include "version/version.hpp"

#include <map>

// What it takes to build CUDA code, from catalog/compiler.toml, which explains each member.

namespace cuenv {

struct CompilerCatalog {
  Strings other_programs;
  Strings static_libraries;
  Strings source_packages;
  std::map<std::string, std::string> headers; // by the library's stem

  Version first_on_conda_forge;
  Strings conda_packages;
  std::map<std::string, Version> later_conda_packages;
  Strings conda_libraries;

  Version first_on_pypi;
  std::map<std::string, std::string> wheels; // by extra

  std::map<int, int> libstdcxx;             // by GCC's major
  std::map<int, std::string> runtime_marks; // by CUDA's major
};

const CompilerCatalog& compiler_catalog();

} // namespace cuenv
