#include "toolchain/driver_stub.hpp"

#include "catalog/libraries.hpp"
#include "elf/stub_library.hpp"

#include <set>

namespace cuenv {

Strings driver_functions(std::string_view headers)
{
  std::set<std::string> names;
  while (!headers.empty()) {
    const std::string_view line = trim(take_line(headers));
    // Macros give many a function its real name: cuMemAlloc_v2, or cuMemcpy_ptds for a program
    // whose threads each have a default stream.
    if (!has(line, "CUDAAPI") && !line.starts_with("#define")) {
      continue;
    }
    const char* suffix = has(line, "_PTDS(") ? "_ptds" : has(line, "_PTSZ(") ? "_ptsz" : "";
    for (const std::string& word : words(line, " \t()")) {
      if (is_driver_symbol(word) && is_word(word, "_")) {
        names.insert({word, word + suffix});
      }
    }
  }
  return {names.begin(), names.end()};
}

std::string driver_stub(std::string_view headers)
{
  constexpr uint16_t k_error_stub_library = 34;
  return stub_library("libcuda.so.1", driver_functions(headers), k_error_stub_library);
}

} // namespace cuenv
