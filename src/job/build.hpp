#pragma once

#include "job/command.hpp"

namespace cuenv {

// A command that evidently builds CUDA code, as its words and the project's files show.
struct Build {
  enum class Tool { nvcc, make, cmake, python, shell };

  Tool tool = Tool::nvcc;
  std::string nvcc;          // the one that it names by its path, if any
  std::string nvcc_named_by; // "the command line", or a file
  Strings nvcc_arguments;    // as far as the command line shows them
  std::string cmake_cache;   // the CMakeCache.txt that it goes on from, if that names an nvcc
  std::string cached_nvcc;   // that nvcc
};

std::optional<Build> build_of(Host& host, const Command& command);

// Whether `build_of` reads the arguments of a program with this name.
bool is_build_tool(std::string_view name);

} // namespace cuenv
