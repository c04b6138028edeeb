#include "toolchain/layout.hpp"

#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "util/format.hpp"

#include <elf.h>

namespace cuenv {
namespace {

using Kind = Installation::Layout;

// The directories below `root` that match any of the space-separated patterns. ARCH stands for
// this machine's name for its processor.
Strings directories(Host& host, const std::string& root, std::string_view patterns)
{
  const Strings names =
      host_machine() == EM_X86_64 ? Strings{"x86_64"} : Strings{"sbsa", "aarch64"};
  Strings found;
  for (const std::string& pattern : words(patterns)) {
    for (const std::string& name : names) {
      for (const std::string& path : host.glob(root, replace_all(pattern, "ARCH", name))) {
        const auto is_same = [&](const std::string& other) {
          return host.is_same_file(path, other);
        };
        if (host.is_directory(path) && std::ranges::none_of(found, is_same)) {
          found.push_back(path);
        }
      }
    }
  }
  return found;
}

// From CUDA 13 on the toolkit's wheels share nvidia/cuNN; before, each has a folder of its own.
Strings of_major(Strings paths, int major)
{
  std::erase_if(paths, [major](const std::string& path) {
    return major >= 13 ? !has(path, sformat("/nvidia/cu{}/", major)) : has(path, "/nvidia/cu1");
  });
  return paths;
}

Layout wheels_at(Host& host, const std::string& site)
{
  return {Kind::wheels, site + "/nvidia",
          directories(host, site,
                      "nvidia/*/lib nvidia/cuda_nvcc/nvvm/lib64 nvidia/cu[0-9]*/nvvm/lib64"),
          wheels_in(host, site)};
}

// Debian's /usr/lib/cuda is a shell of empty directories; the files are the distribution's.
std::string without_debian_shim(Host& host, const std::string& root)
{
  const bool is_shim = (root.ends_with("/lib/cuda") || root.ends_with("/lib/nvidia-cuda-toolkit"))
                       && host.is_directory(dir_name(root) + "/nvidia-cuda-toolkit");
  return is_shim ? dir_name(dir_name(root)) : root;
}

} // namespace

std::vector<Layout> layouts_at(Host& host, const std::string& given_root)
{
  const std::string root = without_debian_shim(host, given_root);
  if (base_name(root) == "nvidia" && !directories(host, root, "cu*/lib").empty()) {
    return {wheels_at(host, dir_name(root))};
  }
  std::vector<Layout> layouts;
  for (const std::string& site : directories(host, root, ". lib/python*/site-packages")) {
    if (host.is_directory(site + "/nvidia") && !directories(host, site, "nvidia/cu*").empty()) {
      layouts.push_back(wheels_at(host, tidy_path(site)));
    }
  }

  Layout own{.root = root};
  own.library_directories =
      directories(host, root,
                  "lib64 targets/ARCH-linux/lib lib/ARCH-linux-gnu lib extras/CUPTI/lib64"
                  " nvvm/lib64 cuda/lib64");
  own.library_directories.push_back(root);
  if (host.is_directory(root + "/conda-meta")) {
    own.kind = Kind::conda;
    own.packages = conda_packages_in(host, root);
  } else if (root == "/usr" || host.is_directory(root + "/lib/nvidia-cuda-toolkit")) {
    own.kind = Kind::distribution;
  } else if (host.is_directory(root + "/lib64")) {
    own.kind = Kind::toolkit;
  }
  // The HPC SDK keeps cuda/X.Y and math_libs/X.Y apart.
  if (base_name(dir_name(root)) == "cuda") {
    append(own.library_directories,
           directories(host, sformat("{}/math_libs/{}", dir_name(dir_name(root)), base_name(root)),
                       "lib64"));
  }
  layouts.push_back(std::move(own));
  return layouts;
}

std::string find_in(Host& host, const Strings& directories, std::string_view name)
{
  for (const std::string& directory : directories) {
    if (std::string path = path_join(directory, name); host.exists(path)) {
      return path;
    }
  }
  return {};
}

Tools tools_of(Host& host, const Layout& layout, int major)
{
  const std::string& root = layout.root;
  Tools tools;
  Strings programs;
  Strings bitcode;
  if (layout.kind == Kind::wheels) {
    programs =
        of_major(directories(host, root, "cu[0-9]*/bin cuda_nvcc/bin cuda_sanitizer*/bin"), major);
    bitcode = of_major(directories(host, root, "cu[0-9]*/nvvm/libdevice cuda_nvcc/nvvm/libdevice"),
                       major);
    tools.include_directories = of_major(directories(host, root, "*/include"), major);
    tools.link_directories = of_major(directories(host, root, "*/lib"), major);
  } else {
    programs = directories(host, root, "bin lib/nvidia-cuda-toolkit/bin");
    bitcode = directories(host, root, "nvvm/libdevice lib/nvidia-cuda-toolkit/libdevice lib");
    tools.include_directories = directories(host, root, "targets/ARCH-linux/include include");
    tools.include_directories.resize(std::min<size_t>(tools.include_directories.size(), 1));
    for (const std::string& directory : layout.library_directories) {
      if (!is_within(directory, root)) {
        tools.include_directories.push_back(dir_name(directory) + "/include"); // the HPC SDK's
      }
      if (directory != root && !is_within(directory, root + "/nvvm")) {
        tools.link_directories.push_back(directory);
      }
    }
  }
  for (const std::string& directory : programs) {
    for (const std::string& name : tool_names()) {
      if (const std::string path = path_join(directory, name); host.is_executable(path)) {
        tools.programs.try_emplace(name, path);
      }
    }
  }
  tools.libdevice = find_in(host, bitcode, "libdevice.10.bc");
  return tools;
}

std::string root_of_library_directory(Host& host, const std::string& directory)
{
  std::string root = host.real_path(directory);
  if (const size_t wheel = root.rfind("/nvidia/"); wheel != std::string::npos
                                                   && root.ends_with("/lib")
                                                   && split(root.substr(wheel), "/").size() == 4) {
    return dir_name(dir_name(root));
  }
  if (root.ends_with("-linux-gnu") && base_name(dir_name(root)) == "lib") {
    root = dir_name(root);
  }
  if (!is_one_of(base_name(root), {"lib", "lib64"})) {
    return root;
  }
  root = dir_name(root);
  if (root.ends_with("/extras/CUPTI") || base_name(dir_name(root)) == "targets") {
    return dir_name(dir_name(root));
  }
  return base_name(root) == "nvvm" ? dir_name(root) : root;
}

} // namespace cuenv
