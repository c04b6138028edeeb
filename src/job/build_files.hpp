#pragma once

#include "util/text.hpp"

// What the text of a project's build files shows of CUDA.

namespace cuenv {

// Of a longer file only this much is read.
constexpr size_t k_largest_build_file = size_t{1} << 20;

// For Make or Ninja.
bool makefile_compiles_cuda(std::string_view text);
bool script_compiles_cuda(std::string_view text);
// False for a project that asks for CUDA only under a condition.
bool cmake_lists_require_cuda(std::string_view text);
bool setup_has_cuda_extension(std::string_view text);

// The path of the nvcc that each insists on; empty if it names none.
std::string nvcc_in_makefile(std::string_view text);
std::string nvcc_in_script(std::string_view text);
// For Make's NAME=value, or CMake's definition of that name.
std::string nvcc_in_setting(std::string_view name, std::string_view value);
std::string nvcc_in_cmake_cache(std::string_view text);

} // namespace cuenv
