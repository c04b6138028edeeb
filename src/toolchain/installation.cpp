#include "toolchain/installation.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "elf/elf_file.hpp"
#include "toolchain/layout.hpp"
#include "toolchain/library_files.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

#include <set>

namespace cuenv {
namespace {

struct Found {
  std::string name;
  std::string path;
  std::string stem;
  std::string real_name;
};

std::vector<Found> pinned_files(Host& host, const Layout& layout)
{
  std::vector<Found> files;
  for (const std::string& directory : layout.library_directories) {
    for (const std::string& name : host.list_directory(directory)) {
      const std::string path = path_join(directory, name);
      if (name.starts_with("lib") && is_pinned(name) && host.exists(path)) {
        const std::string real = host.real_path(path);
        if (base_name(dir_name(real)) != "stubs") {
          files.push_back({name, path, library_stem(name), base_name(real)});
        }
      }
    }
  }
  return files;
}

// The number that a header #defines for `name`.
std::optional<int> macro_in(Host& host, const Strings& directories, const char* header,
                            std::string_view name)
{
  for (const std::string& directory : directories) {
    const std::string text = host.read_file(path_join(directory, header), 1 << 18).value_or("");
    const std::string_view value = trim(after(text, sformat("#define {} ", name)));
    if (const auto number = parse_integer(leading_number(value))) {
      return static_cast<int>(*number);
    }
  }
  return std::nullopt;
}

// One series for each runtime; without a runtime, what the other libraries imply.
std::set<Version> series_in(const std::vector<Found>& files)
{
  std::set<Version> series;
  for (const Found& file : files) {
    if (const Version suffix = version_suffix(file.real_name); file.stem == "libcudart" && suffix) {
      series.insert(series_of(suffix));
    }
  }
  for (size_t index = 0; series.empty() && index < files.size(); ++index) {
    if (const Version implied = cuda_of_soname(files[index].name)) {
      series.insert(implied);
    }
  }
  return series;
}

// Where one place holds several releases, each library goes with the one whose soname it has.
bool belongs_to(const Found& file, const Version& series, const std::vector<Found>& files)
{
  if (has(file.path, "/nvidia/cu1") && !has(file.path, sformat("/nvidia/cu{}/", series[0]))) {
    return false;
  }
  for (const Found& alias : files) {
    if (alias.real_name == file.real_name) {
      if (const Version implied = cuda_of_soname(alias.name)) {
        return implied[0] == series[0] && (series.size() < 2 || series.starts_with(implied));
      }
    }
  }
  return true;
}

void read_cuda_version(Host& host, Installation& cuda, const Version& series)
{
  const Value json = parse_json(host.read_file(cuda.root + "/version.json", 1 << 20).value_or(""));
  const std::string text = host.read_file(cuda.root + "/version.txt", 4096).value_or("");
  const Package* runtime = cuda.package_of("libcudart.so");
  std::vector<Version> candidates;
  for (const auto& [name, path] : cuda.libraries) {
    if (const Version named = version_suffix(host.real_path(path));
        library_stem(name) == "libcudart" && named.size() >= 3) {
      candidates.push_back(named);
    }
  }
  candidates.push_back(package_version(runtime));
  candidates.push_back(Version::parse(json["cuda_cudart"]["version"].text));
  cuda.release = Version::parse(json["cuda"]["version"].text);
  for (const char* name : {"cudatoolkit", "cuda-toolkit", "cuda-libraries"}) {
    cuda.release = cuda.release ? cuda.release : package_version(find_package(cuda.packages, name));
  }
  candidates.push_back(cuda.release);
  candidates.push_back(Version::parse(leading_number(after(text, "CUDA Version "))));
  const auto settle = [&] {
    for (const Version& candidate : candidates) {
      if (candidate.size() >= 2 && candidate.starts_with(series)) {
        cuda.version = candidate;
        return true;
      }
    }
    return false;
  };
  if (!cuda.release.starts_with(series)) {
    cuda.release = {};
  }
  if (settle()) {
    return;
  }
  if (const auto number =
          macro_in(host, cuda.tools.include_directories, "cuda.h", "CUDA_VERSION")) {
    candidates.push_back({*number / 1000, *number % 1000 / 10});
  }
  candidates.push_back(package_version(find_package(cuda.packages, "cuda-version")));
  for (const auto& entry : cuda.libraries) {
    if (library_stem(entry.first) == "libnvrtc-builtins") {
      candidates.push_back(version_suffix(entry.first).first(2));
    }
  }
  const std::string folder = base_name(cuda.root);
  candidates.push_back(Version::parse(folder.starts_with("cuda-") ? folder.substr(5) : folder));
  settle();
}

void read_cudnn_version(Host& host, Installation& cudnn, const std::string& path,
                        const Strings& includes)
{
  const int major = cudnn.version[0];
  const Package* package = cudnn.package_of("libcudnn.so");
  Version version = cudnn_version_of(host, path);
  if (version[0] != major) {
    version = package_version(package).first(3);
  }
  for (const char* header : {"cudnn_version.h", "cudnn.h"}) {
    if (version[0] != major && macro_in(host, includes, header, "CUDNN_MAJOR") == major) {
      version = {major, macro_in(host, includes, header, "CUDNN_MINOR").value_or(0),
                 macro_in(host, includes, header, "CUDNN_PATCHLEVEL").value_or(0)};
    }
  }
  cudnn.version = version[0] == major ? version : cudnn.version;
  cudnn.release = package_version(package)[0] == major ? package_version(package) : Version();

  cudnn.built_for = cuda_of_cudnn(host, path);
  if (!cudnn.built_for && cudnn.layout == Installation::Layout::wheels && package) {
    cudnn.built_for = Version::parse(after(package->name, "cudnn-cu"));
  }
  if (!cudnn.built_for) {
    cudnn.built_for = Version::parse(leading_number(after(base_name(cudnn.root), "_cuda")));
  }
}

void add_installations(Host& host, const Layout& layout, Source source,
                       std::vector<Installation>& found)
{
  const std::vector<Found> files = pinned_files(host, layout);
  const Installation blank{.layout = layout.kind,
                           .source = source,
                           .root = layout.root,
                           .packages = files.empty() ? std::vector<Package>() : layout.packages};
  const std::set<Version> all_series = series_in(files);
  for (const Version& series : all_series) {
    Installation cuda = blank;
    cuda.version = series;
    for (const Found& file : files) {
      if (!is_cudnn(file.name) && (all_series.size() == 1 || belongs_to(file, series, files))) {
        // nvidia/cu13 is listed before the folders of older wheels, which hold the same names.
        cuda.libraries.try_emplace(file.name, file.path);
      }
    }
    cuda.tools = tools_of(host, layout, series[0]);
    read_cuda_version(host, cuda, series);
    if (!cuda.libraries.empty()) {
      found.push_back(std::move(cuda));
    }
  }

  std::set<int> majors;
  for (const Found& dispatcher : files) {
    const int major = version_suffix(dispatcher.real_name)[0];
    if (dispatcher.stem != "libcudnn" || major == 0 || !majors.insert(major).second) {
      continue;
    }
    Installation cudnn = blank;
    cudnn.product = Installation::Product::cudnn;
    cudnn.version = {major};
    for (const Found& file : files) {
      if (is_cudnn(file.name) && version_suffix(file.real_name)[0] == major) {
        cudnn.libraries.try_emplace(file.name, file.path);
      }
    }
    const std::string include = dir_name(dir_name(dispatcher.path)) + "/include";
    if (layout.kind != Installation::Layout::distribution && host.exists(include + "/cudnn.h")) {
      cudnn.tools.include_directories = {include};
    }
    read_cudnn_version(host, cudnn, dispatcher.path, {include, layout.root + "/include"});
    // cuDNN 7 does not say which CUDA it is for; it is the one that it was installed with.
    if (!cudnn.built_for && all_series.size() == 1
        && layout.kind != Installation::Layout::distribution) {
      cudnn.built_for = *all_series.begin();
    }
    found.push_back(std::move(cudnn));
  }
}

} // namespace

Version package_version(const Package* package)
{
  return package ? Version::parse(leading_number(package->version)) : Version();
}

std::string_view name_of(Source source)
{
  constexpr std::string_view k_names[] = {
      "profile",   "environment", "store",   "variable",     "inherited-path", "conda",
      "usr-local", "opt",         "hpc-sdk", "distribution", "environment"};
  return k_names[static_cast<size_t>(source)];
}

std::string_view name_of(Installation::Layout layout)
{
  constexpr std::string_view k_names[] = {"toolkit", "conda", "wheels", "distribution", "plain"};
  return k_names[static_cast<size_t>(layout)];
}

std::string_view title_of(Installation::Product product)
{
  return product == Installation::Product::cuda ? "CUDA" : "cuDNN";
}

std::string Installation::library(Host& host, const std::string& name) const
{
  if (const auto found = libraries.find(name); found != libraries.end()) {
    return found->second;
  }
  const std::string stem = library_stem(name);
  for (const auto& [other, path] : libraries) {
    if (library_stem(other) == stem
        && (name == stem + ".so" || ElfFile::open(host, path)->soname == name)) {
      return path;
    }
  }
  return {};
}

const Package* Installation::package_of(std::string_view file_name) const
{
  const Component* component = component_of(file_name);
  const bool is_tool = contains(tool_names(), file_name);
  if (!component && !is_tool) {
    return nullptr;
  }
  if (layout == Layout::conda) {
    const Package* own = find_package(packages, is_tool ? "cuda-nvcc-tools" : component->conda);
    if (is_cudnn(file_name)) {
      const Package* split_off = find_package(packages, "libcudnn");
      return split_off ? split_off : own;
    }
    return own || is_tool ? own : find_package(packages, "cudatoolkit");
  }
  const int major = product == Product::cuda ? version[0] : built_for[0];
  const std::string part = is_tool ? "cuda-nvcc" : component->wheel;
  return find_where(packages, [&](const Package& package) {
    return major == 0 ? package.name.starts_with(sformat("nvidia-{}-cu", part))
                      : package.name == wheel_name(part, major);
  });
}

std::string Installation::version_of(Host& host, const std::string& library_name) const
{
  const Version named = version_suffix(host.real_path(library(host, library_name)));
  const Package* package = package_of(library_name);
  if (package && package->name != "cudatoolkit") {
    return package->version;
  }
  return named.size() >= 3 || product == Product::cuda ? named.text() : version.text();
}

bool Installation::satisfies(const VersionSpec& spec) const
{
  return spec.admits(version) || spec.admits(release);
}

std::string Installation::describe() const
{
  if (product == Product::cuda) {
    return sformat("CUDA {} at {}", version.text(), root);
  }
  return sformat("cuDNN {}{} at {}", version.text(),
                 built_for ? " for CUDA " + built_for.text() : "", root);
}

std::vector<Installation> installations_at(Host& host, const std::string& root, Source source)
{
  std::vector<Installation> found;
  if (!host.is_directory(root)) {
    return found;
  }
  for (const Layout& layout : layouts_at(host, root)) {
    add_installations(host, layout, source, found);
  }
  return found;
}

} // namespace cuenv
