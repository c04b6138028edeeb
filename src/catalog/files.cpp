#include "catalog/files.hpp"

#include "util/format.hpp"

namespace cuenv {
namespace {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
constexpr std::pair<const char*, const char*> k_catalog_files[] = {
#include "catalog_files.inc"
};
#pragma GCC diagnostic pop

} // namespace

Value catalog_file(std::string_view name)
{
  const auto* file =
      find_where(k_catalog_files, [&](const auto& each) { return each.first == name; });
  return parse_toml(file->second, sformat("catalog/{}.toml", name));
}

} // namespace cuenv
