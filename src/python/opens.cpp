#include "python/opens.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using Search = CatalogEntry::Opens::Search;

std::string wheel_folder_of(const std::string& soname)
{
  const Component* component = component_of(soname);
  return component ? replace_all(component->wheel, "-", "_")
                   : lowercase(after(library_stem(soname), "lib"));
}

// Empty if the library is not part of this CUDA, or its name there is not known.
std::string soname_for(const std::string& library, const Version& cuda, const Version& cudnn)
{
  if (is_library_name(library)) {
    return library;
  }
  if (library == "libcudnn") {
    return cudnn ? sformat("libcudnn.so.{}", cudnn[0]) : "";
  }
  return soname_in(library, cuda == Version{11} ? Version{11, 8} : cuda);
}

// A library that is called through the names of its functions may be of another major, though an
// older nvJitLink or NVVM lacks some of those. Empty if no wheel has it.
std::string wheel_library_for_pathfinder(const PackageContext& context, const std::string& soname,
                                         int cuda_major)
{
  std::string path = wheel_library(context.host, context.python, soname, cuda_major);
  const std::string stem = library_stem(soname);
  if (!is_one_of(stem, {"libnvrtc", "libnvJitLink", "libnvvm", "libcudart"})) {
    return path;
  }
  const int oldest = is_one_of(stem, {"libnvrtc", "libcudart"}) ? 12 : std::max(cuda_major, 12);
  for (int major = releases().back().cuda[0]; path.empty() && major >= oldest; --major) {
    path = wheel_library(context.host, context.python,
                         stem == "libnvvm" ? soname : soname_in(stem, {major}), major);
  }
  return path;
}

// cuda-pathfinder looks in wheels, in the conda prefix, by name and in CUDA_PATH, in that order.
Step open_by_pathfinder(const PackageContext& context, const std::string& soname, int cuda_major)
{
  // A toolkit keeps NVVM apart from its other libraries.
  const std::string folder = library_stem(soname) == "libnvvm" ? "nvvm/lib64/" : "lib*/";
  Step step{.mode = {.now = true, .global = true}};
  const std::string conda = context.environment.text("CONDA_PREFIX");
  if (std::string path = wheel_library_for_pathfinder(context, soname, cuda_major); !path.empty()) {
    step.names = {std::move(path)};
  } else if (!conda.empty()) {
    step.names = context.host.glob(conda, folder + soname);
  }
  if (step.names.empty()) {
    step.names = {soname};
    step.fallbacks = {{"CUDA_PATH", folder + soname}, {"CUDA_HOME", folder + soname}};
  }
  return step;
}

// Where the library's wheel has it, or would if it were installed.
Step open_from_wheel(const PackageContext& context, const std::string& soname, int cuda_major)
{
  std::string path = wheel_library(context.host, context.python, soname, cuda_major);
  if (path.empty()) {
    const std::string folder =
        cuda_major >= 13 ? sformat("cu{}", cuda_major) : wheel_folder_of(soname);
    path = sformat("{}/lib/python{}/site-packages/nvidia/{}/lib/{}", context.python.prefix,
                   context.python.version, folder, soname);
  }
  return {.names = {path}, .mode = {.now = true, .global = true}};
}

Step step_for(const PackageContext& context, Search search, const std::string& soname,
              int cuda_major)
{
  switch (search) {
  case Search::soname:
    break;
  case Search::plain_name:
    return {.names = {library_stem(soname) + ".so"}};
  case Search::wheel:
    return open_from_wheel(context, soname, cuda_major);
  case Search::pathfinder:
    return open_by_pathfinder(context, soname, cuda_major);
  }
  return {.names = {soname}};
}

} // namespace

std::vector<Step> steps_for(const PackageContext& context, const CatalogEntry& entry,
                            const Version& cuda, const Version& cudnn)
{
  std::vector<Step> steps;
  for (const CatalogEntry::Opens& opens : entry.opens) {
    const auto is_its_module = [&](const std::string& name) {
      return matches(name, opens.for_module);
    };
    if (!opens.for_module.empty() && std::ranges::none_of(context.imports.certain, is_its_module)) {
      continue;
    }
    for (const std::string& library : opens.libraries) {
      const std::string soname = soname_for(library, cuda, cudnn);
      if (soname.empty()) {
        continue;
      }
      Step& step = steps.emplace_back(step_for(context, opens.search, soname, cuda[0]));
      step.need = opens.need;
      const std::string file = base_name(step.names[0]);
      for (const std::string& directory : opens.then_in) {
        step.names.push_back(path_join(directory, file));
      }
    }
  }
  return steps;
}

std::string stated_in(const PackageContext& context, const CatalogEntry::Source& source)
{
  if (const Package* other = context.python.distribution(source.distribution)) {
    return std::string(before(other->version, "."));
  }
  if (source.file.empty()) {
    return {};
  }
  const std::string directory =
      context.python.package_directory(context.host, before(source.file, "/"));
  const std::string path = path_join(directory, after(source.file, "/"));
  return directory.empty()
             ? ""
             : python_value(context.host.read_file(path, 1 << 16).value_or(""), source.name)
                   .value_or("");
}

Version cuda_stated_as(std::string_view text)
{
  // A release's local part, as in 0.21.0+cu124, has the minor as its last digit.
  if (const int64_t tag = parse_integer(after(text, "+cu")).value_or(0); tag > 0 && tag < 1000) {
    return {static_cast<int>(tag / 10), static_cast<int>(tag % 10)};
  }
  const Version version = Version::parse(text);
  return version[0] >= 8 ? version : Version();
}

std::string wheel_library(Host& host, const Python& python, std::string_view folder,
                          std::string_view pattern, int cuda_major)
{
  for (const std::string& entry : python.path) {
    for (const std::string& place :
         {sformat("nvidia/{}", folder), sformat("nvidia/cu{}", cuda_major), std::string(folder)}) {
      if (const Strings found = host.glob(entry, sformat("{}/lib/{}", place, pattern));
          !found.empty()) {
        return found[0];
      }
    }
  }
  return {};
}

std::string wheel_library(Host& host, const Python& python, const std::string& soname,
                          int cuda_major)
{
  // Up to CUDA 12, NVVM comes with the compiler.
  if (library_stem(soname) == "libnvvm" && cuda_major < 13) {
    for (const std::string& entry : python.path) {
      if (std::string path = entry + "/nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so"; host.exists(path)) {
        return path;
      }
    }
  }
  return wheel_library(host, python, wheel_folder_of(soname), soname, cuda_major);
}

} // namespace cuenv
