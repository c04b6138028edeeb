#include "elf/closure.hpp"

namespace cuenv {

std::string_view name_of(Via via)
{
  constexpr std::string_view k_names[] = {
      "",        "path",        "PT_INTERP", "LD_PRELOAD", "RPATH", "LD_LIBRARY_PATH",
      "RUNPATH", "ld.so.cache", "default",   "LD_AUDIT"};
  return k_names[static_cast<size_t>(via)];
}

} // namespace cuenv
