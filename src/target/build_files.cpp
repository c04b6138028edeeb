#include "target/build_files.hpp"

#include "util/path.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// In lower case and without their comments.
Strings code_lines(std::string_view text)
{
  Strings lines;
  while (!text.empty()) {
    lines.push_back(lowercase(trim(before(take_line(text), "#"))));
  }
  return lines;
}

bool mentions(const Strings& lines, std::string_view text)
{
  return std::ranges::any_of(lines, [&](const std::string& line) { return has(line, text); });
}

// ".cu" at the end of a word, and not in ".cubin" or "torch.cuda".
bool names_cuda_source(const std::string& line)
{
  return std::ranges::any_of(words(line, " \t\"'(){}:;=,"),
                             [](const std::string& word) { return word.ends_with(".cu"); });
}

} // namespace

bool makefile_compiles_cuda(std::string_view text)
{
  // As with CMake, what stands under a condition may be an option that is off.
  Strings lines = code_lines(text);
  int conditions = 0;
  std::erase_if(lines, [&](const std::string& line) {
    const std::string keyword = line.substr(0, line.find_first_of(" \t("));
    conditions += is_one_of(keyword, {"ifdef", "ifndef", "ifeq", "ifneq"}) ? 1 : 0;
    conditions -= keyword == "endif" ? 1 : 0;
    return conditions > 0;
  });
  return mentions(lines, "nvcc") && std::ranges::any_of(lines, names_cuda_source);
}

bool script_compiles_cuda(std::string_view text)
{
  // Many a job script prints `nvcc --version` and builds nothing.
  return std::ranges::any_of(
      code_lines(replace_all(text, "\\\n", " ")), [](const std::string& line) {
        return has(line, "nvcc ") && names_cuda_source(line) && !line.starts_with("echo ");
      });
}

bool cmake_lists_require_cuda(std::string_view text)
{
  int conditions = 0;
  for (const std::string& call : split(join(code_lines(text), " "), ")")) {
    const std::string_view name = trim(before(call, "("));
    const Strings arguments = words(after(call, "("));
    conditions += name == "if" ? 1 : 0;
    conditions -= name == "endif" ? 1 : 0;
    const bool names_cuda = contains(arguments, "cuda") || contains(arguments, "cudatoolkit");
    if (conditions == 0 && names_cuda
        && (is_one_of(name, {"project", "enable_language"})
            || (name == "find_package" && contains(arguments, "required")))) {
      return true;
    }
  }
  return false;
}

bool setup_has_cuda_extension(std::string_view text)
{
  return mentions(code_lines(text), "cudaextension(");
}

std::string nvcc_in_cmake_cache(std::string_view text)
{
  for (const char* key :
       {"\nCMAKE_CUDA_COMPILER:", "\nCUDAToolkit_NVCC_EXECUTABLE:", "\nCUDA_NVCC_EXECUTABLE:"}) {
    if (const std::string_view nvcc = trim(after(before(after(text, key), "\n"), "="));
        nvcc.starts_with('/') && base_name(nvcc) == "nvcc") {
      return std::string(nvcc);
    }
  }
  return {};
}

} // namespace cuenv
