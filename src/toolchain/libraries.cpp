#include "toolchain/libraries.hpp"

#include "elf/symbols.hpp"
#include "toolchain/releases.hpp"
#include "util/bytes.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Which cuDNN library opens which, for one major. Later majors are read from their own strings.
struct SubLibraries {
  int major;
  std::string_view opener;
  std::string_view required;
  std::string_view optional;
};

constexpr SubLibraries k_sub_libraries[] = {
    {8, "libcudnn", "ops_infer ops_train cnn_infer cnn_train adv_infer adv_train", ""},
    {9, "libcudnn", "graph ops cnn adv", "ext"},
    {9, "libcudnn_graph", "engines_precompiled engines_runtime_compiled heuristic",
     "engines_tensor_ir"},
};

constexpr size_t k_most_scanned = size_t{32} << 20;

std::string_view constants_of(Host& host, const std::string& path)
{
  return ElfFile::open(host, path)->section(".rodata"); // the file stays mapped
}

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
  for (const SubLibraries& row : k_sub_libraries) {
    if (row.major != std::min(major, 9) || row.opener != stem) {
      continue;
    }
    const Version version = major >= 9 ? cudnn_version_of(host, path) : Version();
    for (const std::string& part : words(row.required)) {
      opens.push_back({sub_library_names(part, major, version), major == row.major});
    }
    for (const std::string& part : words(row.optional)) {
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
  static const std::vector<Component> table{
      {"CUDA runtime", "libcudart", "cuda-runtime", "cudart", "cuda-cudart", true},
      {"cuBLAS", "libcublas", "cublas", "cublas", "libcublas", true},
      {"cuFFT", "libcufft", "cufft", "cufft", "libcufft", true},
      {"cuRAND", "libcurand", "curand", "curand", "libcurand", true},
      {"cuSOLVER", "libcusolver", "cusolver", "cusolver", "libcusolver", true},
      {"cuSPARSE", "libcusparse", "cusparse", "cusparse", "libcusparse", true},
      {"NVRTC", "libnvrtc", "cuda-nvrtc", "nvrtc", "cuda-nvrtc", true},
      {"nvJitLink", "libnvJitLink", "nvjitlink", "nvjitlink", "libnvjitlink", true},
      {"CUPTI", "libcupti", "cuda-cupti", "cupti", "cuda-cupti", true},
      {"cuDNN", "libcudnn", "cudnn", "", "cudnn", true},
      {"cuFile", "libcufile", "cufile", "cufile", "libcufile", false},
      {"NVTX", "libnvToolsExt", "nvtx", "nvtx", "cuda-nvtx", false},
      {"nvJPEG", "libnvjpeg", "nvjpeg", "nvjpeg", "libnvjpeg", false},
      {"NPP", "libnpp", "npp", "npp", "libnpp", false},
  };
  return table;
}

const Component* component_of(std::string_view name)
{
  for (const Component& component : components()) {
    if (file_name_of(name).starts_with(component.prefix) && is_pinned(name)) {
      return &component;
    }
  }
  return nullptr;
}

std::string name_in(Host& host, const std::string& path, std::string_view prefix)
{
  const std::string_view constants = constants_of(host, path).substr(0, k_most_scanned);
  if (!has(constants, prefix)) {
    return {};
  }
  const std::string_view rest = after(constants, prefix);
  const std::string_view version = rest.starts_with('.') ? leading_number(rest.substr(1, 16)) : "";
  return sformat("{}{}{}", prefix, version.empty() ? "" : ".", version);
}

Strings required_sub_libraries(int major)
{
  Strings names;
  for (const SubLibraries& row : k_sub_libraries) {
    for (const std::string& part : words(row.major == major ? row.required : "")) {
      names.push_back(sformat("libcudnn_{}.so.{}", part, major));
    }
  }
  return names;
}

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

bool are_from_two_releases(Host& host, const std::string& first, const std::string& second)
{
  const auto exact_version = [&](const std::string& path) {
    const Version version = is_cudnn(path) ? cudnn_version_of(host, path) : version_suffix(path);
    return version.size() >= 3 ? version : Version();
  };
  const Version a = exact_version(first);
  const Version b = exact_version(second);
  if (a && b && a != b) {
    return true;
  }
  // A wheel's files carry no version, but each directory has its own copy of the other file.
  for (const auto& [home, guest] : {std::pair(first, second), std::pair(second, first)}) {
    if (const std::string copy = path_join(dir_name(home), ElfFile::open(host, guest)->soname);
        host.is_file(copy)) {
      return dir_name(home) != dir_name(guest) && !is_same_build(host, copy, guest);
    }
  }
  return false;
}

Version tool_version(Host& host, const std::string& path)
{
  const std::string_view constants = constants_of(host, path);
  const std::string script = constants.empty() ? host.read_file(path, 65536).value_or("") : "";
  const std::string_view banner =
      after(constants.empty() ? script : constants, "Cuda compilation tools, release ");
  return Version::parse(leading_number(after(banner.substr(0, 32), ", V")));
}

const Strings& tool_names()
{
  static const Strings names{
      "bin2c",     "compute-sanitizer", "cu++filt", "cuda-gdb", "cuda-memcheck",
      "cuobjdump", "fatbinary",         "nvcc",     "nvdisasm", "nvlink",
      "nvprof",    "nvprune",           "ptxas",    "tileiras"};
  return names;
}

} // namespace cuenv
