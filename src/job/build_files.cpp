#include "job/build_files.hpp"

#include "job/shell_script.hpp"
#include "util/path.hpp"

namespace cuenv {
namespace {

// Without their comments.
Strings code_lines(std::string_view text)
{
  Strings lines;
  while (!text.empty()) {
    lines.emplace_back(trim(before(take_line(text), "#")));
  }
  return lines;
}

// `text` is in lower case.
bool mentions(const Strings& lines, std::string_view text)
{
  return std::ranges::any_of(lines,
                             [&](const std::string& line) { return has(lowercase(line), text); });
}

// ".cu" at the end of a word, and not in ".cubin" or "torch.cuda".
bool names_cuda_source(const std::string& line)
{
  return std::ranges::any_of(words(line, " \t\"'(){}:;=,"),
                             [](const std::string& word) { return word.ends_with(".cu"); });
}

// What stands under a condition may be an option that is off.
Strings unconditional_lines(std::string_view makefile)
{
  Strings lines = code_lines(makefile);
  int conditions = 0;
  std::erase_if(lines, [&](const std::string& line) {
    const std::string keyword = line.substr(0, line.find_first_of(" \t("));
    conditions += is_one_of(keyword, {"ifdef", "ifndef", "ifeq", "ifneq"}) ? 1 : 0;
    conditions -= keyword == "endif" ? 1 : 0;
    return conditions > 0;
  });
  return lines;
}

// No words if there is none. Many a job script prints `nvcc --version` and builds nothing.
Strings compiling_command(std::string_view script)
{
  const auto is_nvcc = [](const std::string& word) { return word.ends_with("nvcc"); };
  for (const ShellCommand& command : commands_in_script(has(script, "nvcc") ? script : "")) {
    if (command.words[0] != "echo" && std::ranges::any_of(command.words, is_nvcc)
        && std::ranges::any_of(command.words, names_cuda_source)) {
      return command.words;
    }
  }
  return {};
}

bool is_plain_path(std::string_view word)
{
  return word.starts_with('/') && !has(word, "$");
}

} // namespace

bool makefile_compiles_cuda(std::string_view text)
{
  const Strings lines = unconditional_lines(text);
  return mentions(lines, "nvcc") && std::ranges::any_of(lines, names_cuda_source);
}

bool script_compiles_cuda(std::string_view text)
{
  return !compiling_command(text).empty();
}

bool cmake_lists_require_cuda(std::string_view text)
{
  int conditions = 0;
  for (const std::string& call : split(lowercase(join(code_lines(text), " ")), ")")) {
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

std::string nvcc_in_makefile(std::string_view text)
{
  const Strings lines = unconditional_lines(text);
  std::string nvcc = nvcc_in_script(join(lines, "\n"));
  for (const std::string& line : lines) {
    // With ?= the name keeps its ?, and the environment has the last word.
    if (const std::string named =
            nvcc_in_setting(trim(before(line, "="), " \t:"), trim(after(line, "=")));
        !named.empty()) {
      nvcc = named;
    }
  }
  return nvcc;
}

std::string nvcc_in_script(std::string_view text)
{
  for (const std::string& word : compiling_command(text)) {
    if (is_plain_path(word) && word.ends_with("/nvcc")) {
      return word;
    }
  }
  return {};
}

std::string nvcc_in_setting(std::string_view name, std::string_view value)
{
  const std::string_view path = before(value, " ");
  if (!is_plain_path(path)) {
    return {};
  }
  if (is_one_of(name, {"NVCC", "CUDACXX", "CMAKE_CUDA_COMPILER"})) {
    return path.ends_with("/nvcc") ? std::string(path) : "";
  }
  return is_one_of(name, {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_DIR", "CUDAToolkit_ROOT",
                          "CUDA_TOOLKIT_ROOT_DIR"})
             ? path_join(tidy_path(path), "bin/nvcc")
             : "";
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
