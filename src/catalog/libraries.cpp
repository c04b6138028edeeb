#include "catalog/libraries.hpp"

#include "catalog/files.hpp"
#include "catalog/releases.hpp"
#include "util/format.hpp"

#include <map>

namespace cuenv {
namespace {

struct LibraryTable {
  Strings tools;
  std::vector<Component> components;
  std::vector<SubLibraries> sub_libraries;
  Value companion_wheels;
  // For each stem, the pattern of its soname's ending from each CUDA release on.
  std::map<std::string, std::map<Version, std::string>, std::less<>> sonames;
};

LibraryTable read_library_table()
{
  const Value root = catalog_file("libraries");
  LibraryTable table{.tools = root["tools"].texts(), .companion_wheels = root["companion_wheels"]};
  for (const Value& row : root["component"].items) {
    table.components.push_back({row["title"].text, row["prefix"].text, row["wheel"].text,
                                row["extra"].text, row["conda"].text, row["core"].text == "true"});
  }
  for (const Value& row : root["cudnn_parts"].items) {
    table.sub_libraries.push_back({Version::parse(row["cudnn"].text)[0], row["opener"].text,
                                   row["required"].texts(), row["optional"].texts()});
  }
  for (const Value& stem : root["sonames"].items) {
    for (const Value& since : stem.items) {
      table.sonames[stem.key][Version::parse(since.key)] = since.text;
    }
  }
  return table;
}

// Read at its first use, which a warm launch never gets to.
const LibraryTable& library_table()
{
  static const LibraryTable instance = read_library_table();
  return instance;
}

} // namespace

std::string library_stem(std::string_view name)
{
  constexpr size_t k_tag = 9; // "-" or ".", and eight hexadecimal digits
  std::string_view stem = stem_of(name);
  // A wheel that was repaired twice has two tags.
  while (stem.size() > k_tag && stem.find_last_not_of("0123456789abcdef") == stem.size() - k_tag
         && is_one_of(stem.substr(stem.size() - k_tag, 1), {"-", "."})) {
    stem.remove_suffix(k_tag);
  }
  return std::string(stem);
}

bool is_private_copy(std::string_view name)
{
  return library_stem(name) != stem_of(name);
}

LibraryKind kind_of(std::string_view name)
{
  return kind_of_stem(library_stem(name));
}

bool is_pinned(std::string_view name)
{
  return kind_of(name) == LibraryKind::pinned;
}

bool is_cuda_library(std::string_view name)
{
  const LibraryKind kind = kind_of(name);
  return kind != LibraryKind::other && kind != LibraryKind::incidental;
}

bool is_cudnn(std::string_view name)
{
  return file_name_of(name).starts_with("libcudnn") && is_pinned(name);
}

Version version_suffix(std::string_view name)
{
  return Version::parse(after(file_name_of(name), ".so."));
}

const std::vector<Component>& components()
{
  return library_table().components;
}

const Component* component_of(std::string_view name)
{
  return find_where(components(), [&](const Component& component) {
    return file_name_of(name).starts_with(component.prefix) && is_pinned(name);
  });
}

std::string companion_wheel_with(std::string_view name, int cuda_major)
{
  const std::string& wheel = library_table().companion_wheels[library_stem(name)].text;
  return wheel.empty() ? "" : sformat("nvidia-{}-cu{}", wheel, cuda_major);
}

std::string wheel_name(std::string_view component, int cuda_major)
{
  return cuda_major >= 13 && component != "cudnn"
             ? sformat("nvidia-{}", component)
             : sformat("nvidia-{}-cu{}", component, cuda_major);
}

std::string soname_in(std::string_view stem, const Version& cuda)
{
  const auto patterns = library_table().sonames.find(stem);
  if (patterns == library_table().sonames.end() || cuda < patterns->second.begin()->first) {
    return {};
  }
  const std::string& suffix = std::prev(patterns->second.upper_bound(cuda))->second;
  if (suffix.empty() || (has(suffix, "Y") && cuda.size() < 2)) {
    return {};
  }
  return sformat(
      "{}.so.{}", stem,
      replace_all(replace_all(suffix, "X", std::to_string(cuda[0])), "Y", std::to_string(cuda[1])));
}

Version cuda_of_soname(std::string_view soname)
{
  const std::string stem = library_stem(soname);
  const Version suffix = version_suffix(soname);
  if (!suffix || !library_table().sonames.contains(stem)) {
    return {};
  }
  Version implied;
  for (const Release& release : releases()) {
    if (version_suffix(soname_in(stem, release.cuda)).text() != suffix.text()) {
      continue;
    }
    if (implied && implied[0] != release.cuda[0]) {
      return {};
    }
    implied = implied || release.cuda[0] >= 11 ? Version{release.cuda[0]} : release.cuda;
  }
  const bool is_future = suffix[0] > releases().back().cuda[0] && soname_in(stem, suffix) == soname;
  return is_future ? suffix.first(1) : implied;
}

std::span<const SubLibraries> sub_libraries()
{
  return library_table().sub_libraries;
}

Strings required_sub_libraries(int major)
{
  Strings names;
  for (const SubLibraries& row : sub_libraries()) {
    if (row.major == major) {
      for (const std::string& part : row.required) {
        names.push_back(sformat("libcudnn_{}.so.{}", part, major));
      }
    }
  }
  return names;
}

const Strings& tool_names()
{
  return library_table().tools;
}

bool is_driver_symbol(std::string_view name)
{
  return name.starts_with("cu") && name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 2;
}

} // namespace cuenv
