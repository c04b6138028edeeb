#include "toolchain/view_content.hpp"

#include "catalog/compiler.hpp"
#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/driver_stub.hpp"
#include "util/format.hpp"

#include <elf.h>

#include <set>

namespace cuenv {
namespace {

using Kind = Installation::Layout;

std::string script_running(const std::string& command, const std::string& first_line = "")
{
  return sformat("#!/bin/sh\n{}exec {} \"$@\"\n", first_line, command);
}

// A directory that CUDA shares with other software, of which only CUDA's files are taken.
bool is_shared(const Installation& installation, const std::string& directory)
{
  return (installation.layout == Kind::conda || installation.layout == Kind::distribution)
         && !has(directory, "/targets/");
}

// Puts a root together. Whatever is added first under a name stays.
class RootMaker {
public:
  RootMaker(Host& host, const Toolchain& toolchain) : m_host(host), m_toolchain(toolchain) {}

  // Build systems take the directory above nvcc for the toolkit, so that leads to the real one.
  ViewContent mirror()
  {
    add_wrappers();
    add_entries(m_toolchain.cuda.root, "", [](const std::string& name) { return name != "bin"; });
    return m_content;
  }

  ViewContent generate(const ViewContent& libraries)
  {
    m_content.links = libraries.links;
    for (const auto& link : libraries.links) {
      m_pinned_stems.insert(library_stem(link.first));
    }
    add_wrappers();
    add_cudnn_headers();
    add_libdevice();
    if (m_toolchain.compiler && !m_toolchain.has_part(*m_toolchain.compiler)) {
      add_parts_of(*m_toolchain.compiler);
    }
    add_parts_of(m_toolchain.cuda);
    if (m_toolchain.compiler) {
      add_driver_stub();
      add_nvcc();
    }
    if (m_toolchain.replaced) {
      add_parts_of(*m_toolchain.replaced);
    }
    add_other_names();
    return m_content;
  }

private:
  bool holds(const std::string& path) const
  {
    return m_content.links.contains(path) || m_content.files.contains(path);
  }

  void add_link(const std::string& path, const std::string& target)
  {
    if (!holds(path)) {
      m_content.links[path] = target;
    }
  }

  template <typename Predicate>
  void add_entries(const std::string& directory, const std::string& below, const Predicate& takes)
  {
    for (const std::string& name : m_host.list_directory(directory)) {
      if (!name.starts_with('.') && !is_one_of(name, {"__init__.py", "__pycache__"})
          && takes(name)) {
        add_link(below + name, path_join(directory, name));
      }
    }
  }

  // A tool finds its other files from the path that it was started by, so a link would not do.
  void add_wrappers()
  {
    for (const auto& [name, path] : m_toolchain.tools.programs) {
      m_content.files["bin/" + name] = script_running(shell_word(m_host.real_path(path)));
    }
  }

  void add_cudnn_headers()
  {
    for (const std::string& directory :
         m_toolchain.cudnn ? m_toolchain.cudnn->tools.include_directories : Strings()) {
      add_entries(directory, "include/",
                  [](const std::string& name) { return name.starts_with("cudnn"); });
    }
  }

  void add_nvvm_from(const std::string& directory)
  {
    add_entries(directory, "nvvm/", [](const std::string& name) { return name != "libdevice"; });
  }

  void add_libdevice()
  {
    const std::string& libdevice = m_toolchain.tools.libdevice;
    if (libdevice.empty()) {
      return;
    }
    add_link("nvvm/libdevice/libdevice.10.bc", libdevice);
    if (const std::string nvvm = dir_name(dir_name(libdevice)); base_name(nvvm) == "nvvm") {
      add_nvvm_from(nvvm);
    }
  }

  // Another build of what the pin has must not come in under a name of its own.
  bool is_displaced(const std::string& name) const
  {
    const bool is_cudnns = name.starts_with("libcudnn") || name.starts_with("cudnn");
    return (has(name, ".so") && m_pinned_stems.contains(library_stem(name)))
           || (is_cudnns && m_toolchain.cudnn);
  }

  void add_link_files(const Installation& source, const std::string& directory)
  {
    add_entries(directory, "lib64/", [&](const std::string& name) {
      const bool is_cudas = has(name, ".so")
                                ? is_cuda_library(name)
                                : matches_any(name, compiler_catalog().static_libraries);
      return name != "stubs" && !is_displaced(name) && kind_of(name) != LibraryKind::driver
             && (is_cudas || !is_shared(source, directory));
    });
    for (const std::string& name : m_host.list_directory(directory + "/stubs")) {
      // nvcc looks here first, and is to link against the pin's own library where there is one.
      const auto own = m_content.links.find("lib64/" + name);
      const bool is_pins = own != m_content.links.end() && is_displaced(name);
      add_link("lib64/stubs/" + name, is_pins ? own->second : directory + "/stubs/" + name);
    }
  }

  void add_parts_of(const Installation& source)
  {
    const Tools& tools = source.tools;
    for (const std::string& directory : tools.include_directories) {
      add_entries(directory, "include/",
                  [&](const std::string& name) { return !is_displaced(name); });
    }
    for (const std::string& directory : tools.link_directories) {
      add_link_files(source, directory);
    }
    if (!tools.programs.contains("nvcc")) {
      return;
    }
    const std::string programs = dir_name(tools.programs.at("nvcc"));
    add_entries(programs, "bin/", [](const std::string& name) {
      return matches_any(name, compiler_catalog().other_programs);
    });
    add_nvvm_from(dir_name(programs) + "/nvvm");
    if (source.layout == Kind::toolkit) {
      const bool has_the_nvcc = tools.programs.at("nvcc") == m_toolchain.tools.programs.at("nvcc");
      add_entries(source.root, "", [&](const std::string& name) {
        return !is_one_of(name,
                          {"bin", "host", "include", "lib", "lib64", "libexec", "nvvm", "targets"})
               && (has_the_nvcc || !name.starts_with("version."));
      });
    }
  }

  void add_driver_stub()
  {
    const Strings& includes = m_toolchain.tools.include_directories;
    if (holds("lib64/stubs/libcuda.so") || find_in(m_host, includes, "cuda.h").empty()) {
      return;
    }
    std::string headers;
    for (const char* name : {"cuda.h", "cudaEGL.h", "cudaGL.h", "cudaProfiler.h", "cudaVDPAU.h"}) {
      if (const std::string path = find_in(m_host, includes, name); !path.empty()) {
        headers += m_host.read_file(path).value_or("") + "\n";
      }
    }
    m_content.files["lib64/stubs/libcuda.so"] = driver_stub(headers);
  }

  // The directory of gcc and g++, as a line of nvcc's wrapper that puts it on PATH.
  std::string add_host_compiler()
  {
    const std::optional<HostCompiler>& compiler = m_toolchain.host_compiler;
    if (!compiler) {
      return {};
    }
    // conda's has a C library of its own, and would miss the system's other headers, as Python.h.
    const char* options = compiler->is_stored ? " -idirafter /usr/include" : "";
    m_content.files["host/g++"] = script_running(shell_word(compiler->path) + options);
    m_content.files["host/gcc"] =
        script_running(shell_word(c_compiler_beside(compiler->path)) + options);
    return sformat("export PATH={}/host:\"$PATH\"\n", k_own_directory);
  }

  // nvcc reads the nvcc.profile beside the path that it was started by, and CMake asks it for its
  // toolkit. So it is started through a link in libexec/, beside a profile that names this root.
  void add_nvcc()
  {
    const std::string nvcc = m_host.real_path(m_toolchain.tools.programs.at("nvcc"));
    const std::string programs = dir_name(nvcc);
    const std::string nvvm = dir_name(programs) + "/nvvm";
    const std::string first_line = add_host_compiler();
    if (!m_host.is_file(programs + "/nvcc.profile") || !m_host.is_file(nvvm + "/bin/cicc")) {
      m_content.files["bin/nvcc"] = script_running(shell_word(nvcc), first_line);
      return; // a distribution's, which has paths of its own
    }
    m_content.files["bin/nvcc"] =
        script_running(sformat("{}/libexec/nvcc", k_own_directory), first_line);
    add_entries(programs, "libexec/", [&](const std::string& name) {
      return contains(tool_names(), name) || matches_any(name, compiler_catalog().other_programs)
             || (is_one_of(name, {"gcc", "g++"}) && !m_toolchain.host_compiler);
    });
    add_link("libexec/cicc", nvvm + "/bin/cicc");
    add_link("libexec/libdevice", nvvm + "/libdevice");
    m_content.files["libexec/nvcc.profile"] =
        "TOP = $(_HERE_)/..\n"
        "CICC_PATH = $(_HERE_)\n"
        "NVVMIR_LIBRARY_DIR = $(_HERE_)/libdevice\n"
        "PATH += $(_HERE_):\n"
        "INCLUDES += \"-I$(TOP)/include\" $(_SPACE_)\n"
        "LIBRARIES =+ $(_SPACE_) \"-L$(TOP)/lib64/stubs\" \"-L$(TOP)/lib64\"\n";
    if (holds("include/cccl")) {
      m_content.files["libexec/nvcc.profile"] +=
          "SYSTEM_INCLUDES += \"-isystem\" \"$(TOP)/include/cccl\" $(_SPACE_)\n";
    }
  }

  // The other paths by which build scripts know include/ and lib64/.
  void add_other_names()
  {
    const std::string target =
        host_machine() == EM_X86_64 ? "targets/x86_64-linux" : "targets/sbsa-linux";
    add_link(target + "/include", "../../include");
    add_link(target + "/lib", "../../lib64");
    add_link("lib", "lib64");
  }

  Host& m_host;
  const Toolchain& m_toolchain;
  std::set<std::string> m_pinned_stems;
  ViewContent m_content;
};

// Whether a build finds the pin's cuDNN in the toolkit, each library by its link name, and a stub.
bool serves_builds(Host& host, const Toolchain& toolchain)
{
  const Installation& cuda = toolchain.cuda;
  const auto has_link_name = [&](const auto& library) {
    const std::string stem = library_stem(library.first);
    return (stem != "libcudart" && !compiler_catalog().headers.contains(stem))
           || cuda.libraries.contains(stem + ".so");
  };
  return !toolchain.host_compiler && (!toolchain.cudnn || toolchain.cudnn->root == cuda.root)
         && std::ranges::all_of(cuda.libraries, has_link_name)
         && host.exists(cuda.root + "/lib64/stubs/libcuda.so");
}

// Whether the installation has this library under a name that is short enough for a soname, as in
// libcublas.so.12 and libcudart.so.11.0.
bool has_usual_soname(const Installation& part, const std::string& name)
{
  const bool is_cuda = part.product == Installation::Product::cuda;
  const std::string listed = is_cuda ? soname_in(library_stem(name), part.version) : "";
  const std::string prefix = sformat("{}.so.", stem_of(name));
  for (auto other = part.libraries.lower_bound(prefix);
       other != part.libraries.end() && other->first.starts_with(prefix); ++other) {
    const Version suffix = version_suffix(other->first);
    if (suffix.size() == 1 || other->first == listed
        || (is_cuda && listed.empty() && suffix.size() == 2)) {
      return true;
    }
  }
  return false;
}

} // namespace

ViewContent libraries_of(Host& host, const Toolchain& toolchain)
{
  FileMap links;
  FileMap aliases;
  for (const Installation* part : toolchain.parts()) {
    for (const auto& [name, path] : part->libraries) {
      const std::string real = host.real_path(path);
      const std::string stem = library_stem(name);
      // A launch depends on each file that is read here, so most are taken by their names.
      const std::string soname =
          has_usual_soname(*part, name) ? "" : ElfFile::open(host, real)->soname;
      links["lib64/" + name] = real;
      if (library_stem(soname) == stem && !has(soname, "/")) {
        aliases.try_emplace("lib64/" + soname, real);
      }
      aliases.try_emplace(sformat("lib64/{}.so", stem), real);
      // cuDNN 9 asks for its parts by their full version first, and would take that from anywhere.
      for (size_t count = 2; part->product == Installation::Product::cudnn && part->version[0] >= 9
                             && count <= part->version.size();
           ++count) {
        aliases.try_emplace(sformat("lib64/{}.so.{}", stem, part->version.first(count).text()),
                            real);
      }
    }
  }
  links.merge(aliases);
  return {.links = std::move(links)};
}

bool is_own_root(Host& host, const Toolchain& toolchain)
{
  const Installation& cuda = toolchain.cuda;
  return cuda.layout == Kind::toolkit && !toolchain.borrows_tools
         && std::ranges::all_of(
             cuda.libraries,
             [&](const auto& library) { return is_within(library.second, cuda.root); })
         && (!toolchain.can_compile || serves_builds(host, toolchain));
}

ViewContent root_of(Host& host, const Toolchain& toolchain, const ViewContent& libraries)
{
  RootMaker maker(host, toolchain);
  return is_own_root(host, toolchain) ? maker.mirror() : maker.generate(libraries);
}

} // namespace cuenv
