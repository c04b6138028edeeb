#include "toolchain/library_files.hpp"

#include "catalog/libraries.hpp"
#include "elf/symbols.hpp"
#include "util/bytes.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

bool calls_dlopen(Host& host, const std::string& path)
{
  return has(ElfFile::open(host, path)->strings(), std::string_view("dlopen\0", 7));
}

// The file that `stem` of the same major has beside `path`.
std::string sibling(Host& host, const std::string& path, std::string_view stem)
{
  const std::string real = host.real_path(path);
  const std::string name =
      sformat("{}.so.{}", stem, version_suffix(ElfFile::open(host, real)->soname)[0]);
  const std::string beside_real = path_join(dir_name(real), name);
  return host.exists(beside_real) ? beside_real : path_join(dir_name(path), name);
}

// cuDNN 9 asks for the longest version first.
Strings sub_library_names(const std::string& part, int major, const Version& version)
{
  const std::string name = sformat("libcudnn_{}.so", part);
  Strings names;
  for (size_t count = 3; major >= 9 && count >= 2 && version.size() >= 3; --count) {
    names.push_back(name + "." + version.first(count).text());
  }
  names.push_back(sformat("{}.{}", name, major));
  if (major >= 9) {
    names.push_back(name);
  }
  return names;
}

void add_cudnn_opens(Host& host, const std::string& path, const std::string& stem, int major,
                     std::vector<LateOpen>& opens)
{
  for (const SubLibraries& row : sub_libraries()) {
    if (row.major != std::min(major, sub_libraries().back().major) || row.opener != stem) {
      continue;
    }
    const Version version = major >= 9 ? cudnn_version_of(host, path) : Version();
    for (const std::string& part : row.required) {
      opens.push_back({sub_library_names(part, major, version), major == row.major});
    }
    for (const std::string& part : row.optional) {
      if (host.exists(sibling(host, path, "libcudnn_" + part))
          || !name_in(host, path, "libcudnn_" + part + ".so").empty()) {
        opens.push_back({sub_library_names(part, major, version)});
      }
    }
  }
  if (stem == "libcudnn_ops_infer" || stem == "libcudnn_adv") {
    for (const char* prefix : {"libcublas.so", "libcublasLt.so"}) {
      if (const std::string name = name_in(host, path, prefix); version_suffix(name)) {
        opens.push_back({{name}, major == 8});
      }
    }
  }
}

} // namespace

std::vector<LateOpen> late_opens(Host& host, const std::string& path)
{
  const std::string& soname = ElfFile::open(host, path)->soname;
  const std::string stem = library_stem(soname);
  const int major = version_suffix(soname)[0];
  std::vector<LateOpen> opens;
  if (is_cudnn(soname)) {
    add_cudnn_opens(host, path, stem, major, opens);
  } else if (stem == "libnvrtc") {
    if (const std::string name = name_in(host, path, "libnvrtc-builtins.so"); !name.empty()) {
      opens.push_back({{name}, true});
    }
  } else if (stem == "libcublasLt" && major >= 11 && calls_dlopen(host, path)) {
    opens.push_back({{major == 11 ? "libnvrtc.so" : soname_in("libnvrtc", {major})}});
  } else if (stem == "libcufft" && major >= 11 && calls_dlopen(host, path)) {
    opens.push_back({{soname_in("libnvrtc", {major + 1})}});
    opens.push_back({{soname_in("libnvJitLink", {major + 1})}});
  }
  return opens;
}

Version cudnn_version_of(Host& host, const std::string& path)
{
  const auto file = ElfFile::open(host, path);
  const std::string stem = library_stem(file->soname);
  // Each sub-library exports its version as the bytes patch, minor, major.
  if (stem.starts_with("libcudnn_")) {
    const Symbols symbols(*file);
    const std::string name = stem.substr(3);
    for (const std::string& symbol : {name + "_version", name + "_infer_version"}) {
      const auto packed = load<int32_t>(symbols.data_of(symbol), 0);
      if (packed >> 16 == version_suffix(file->soname)[0] && packed != 0) {
        return {packed >> 16, (packed >> 8) & 0xff, packed & 0xff};
      }
    }
  }
  if (const Version named = version_suffix(host.real_path(path)); named.size() >= 3) {
    return named.first(3);
  }
  if (stem == "libcudnn") {
    for (const char* part : {"libcudnn_graph", "libcudnn_ops_infer"}) {
      if (const std::string other = sibling(host, path, part);
          library_stem(ElfFile::open(host, other)->soname) == part) {
        return cudnn_version_of(host, other);
      }
    }
  }
  return {};
}

Version cuda_of_cudnn(Host& host, const std::string& path)
{
  for (const char* part : {"libcudnn_adv", "libcudnn_ops_infer", "libcudnn_ops"}) {
    const std::string other = sibling(host, path, part);
    for (const std::string& name : ElfFile::open(host, other)->needed) {
      if (name.starts_with("libcublas")) {
        return cuda_of_soname(name);
      }
    }
    for (const char* prefix : {"libcublasLt.so", "libcublas.so"}) {
      if (Version cuda = cuda_of_soname(name_in(host, other, prefix))) {
        return cuda;
      }
    }
  }
  return {};
}

Version release_of_library(Host& host, const std::string& real_path)
{
  const Version version =
      is_cudnn(real_path) ? cudnn_version_of(host, real_path) : version_suffix(real_path);
  return version.size() >= 3 ? version : Version();
}

bool has_other_build_beside(Host& host, const std::string& neighbour, const std::string& library)
{
  if (dir_name(neighbour) == dir_name(library)) {
    return false;
  }
  const std::string copy = path_join(dir_name(neighbour), ElfFile::open(host, library)->soname);
  return host.is_file(copy) && !is_same_build(host, copy, library);
}

bool are_from_two_releases(Host& host, const std::string& first, const std::string& second)
{
  const Version a = release_of_library(host, first);
  const Version b = release_of_library(host, second);
  return (a && b && a != b) || has_other_build_beside(host, first, second)
         || has_other_build_beside(host, second, first);
}

Version tool_version(Host& host, const std::string& path)
{
  const std::string_view constants = ElfFile::open(host, path)->section(".rodata");
  const std::string script = constants.empty() ? host.read_file(path, 65536).value_or("") : "";
  const std::string_view banner =
      after(constants.empty() ? script : constants, "Cuda compilation tools, release ");
  return Version::parse(leading_number(after(banner.substr(0, 32), ", V")));
}

} // namespace cuenv
