#include "toolchain/compiler.hpp"

#include "catalog/compiler.hpp"
#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "toolchain/library_files.hpp"
#include "util/format.hpp"

#include <tuple>

namespace cuenv {
namespace {

using Kind = Installation::Layout;

// Major and minor, without opening nvcc, which is large.
Version release_of_compiler(const Installation& each)
{
  const Version packaged = package_version(each.package_of("nvcc")).first(2);
  return packaged ? packaged : each.version.first(2);
}

// What nvcc needs to make a program of any file at all.
Strings lacks_for_compiling(Host& host, const Installation& each)
{
  const Tools& tools = each.tools;
  if (!tools.programs.contains("nvcc")) {
    return {"nvcc"};
  }
  Strings lacking;
  for (const char* header : {"cuda_runtime.h", "crt/host_config.h"}) {
    if (find_in(host, tools.include_directories, header).empty()) {
      lacking.emplace_back(header);
    }
  }
  if (find_in(host, tools.link_directories, "libcudart_static.a").empty()) {
    lacking.emplace_back("libcudart_static.a");
  }
  // The wheel of nvcc takes any release of these, and fails on the PTX of a later one.
  for (const char* part : {"nvidia-nvvm", "nvidia-cuda-crt"}) {
    const Version release = release_of_compiler(each);
    if (each.layout == Kind::wheels
        && package_version(find_package(each.packages, part)).first(2) != release) {
      lacking.push_back(sformat("{} {}", part, release.text()));
    }
  }
  return lacking;
}

// The headers of the libraries in `part` that none of `directories` has.
Strings lacking_headers(Host& host, const Installation& part, const Strings& directories)
{
  Strings lacking;
  for (const auto& library : part.libraries) {
    const auto header = compiler_catalog().headers.find(library_stem(library.first));
    if (header != compiler_catalog().headers.end()
        && find_in(host, directories, header->second).empty()) {
      append_unique(lacking, header->second);
    }
  }
  return lacking;
}

// NVIDIA's nvcc wheel in one of the command's environments, or in a conda prefix of CUDA 11.
std::optional<Installation> wheel_of_tools(Host& host, const Installation& cuda, Strings prefixes)
{
  const int major = cuda.version[0];
  prefixes.push_back(cuda.root);
  for (const std::string& root : prefixes) {
    for (const Layout& layout : layouts_at(host, root)) {
      const Package* wheel = find_package(layout.packages, wheel_name("cuda-nvcc", major));
      if (layout.kind != Kind::wheels || !wheel) {
        continue;
      }
      if (Tools tools = tools_of(host, layout, major); tools.programs.contains("ptxas")) {
        return Installation{.layout = Kind::wheels,
                            .source = Source::environment,
                            .root = layout.root,
                            .version = package_version(wheel).first(2),
                            .tools = std::move(tools),
                            .packages = layout.packages};
      }
    }
  }
  return std::nullopt;
}

// The other installations of CUDA's major that have an nvcc, those at hand first.
std::vector<const Installation*> all_toolkits(Discovery& discovery, const Installation& cuda)
{
  const auto is_other_toolkit = [&](const Installation* other) {
    return other->version[0] == cuda.version[0] && other->tools.programs.contains("nvcc")
           && other->libraries != cuda.libraries;
  };
  std::vector<const Installation*> toolkits;
  for (const Source source :
       {Source::variable, Source::inherited_path, Source::usr_local, Source::environment,
        Source::store, Source::conda, Source::opt, Source::hpc_sdk, Source::distribution}) {
    append(toolkits, filtered(discovery.in(source), is_other_toolkit));
  }
  return toolkits;
}

// The first toolkit of CUDA's major, with an nvcc, that the user has at hand. Every launch asks
// this, so its libraries are not read, and its version is that major alone.
std::optional<Installation> toolkit_at_hand(Host& host, const Discovery& discovery,
                                            const Installation& cuda)
{
  const int major = cuda.version[0];
  const auto has_runtime = [&](const std::string& directory) {
    return !host.glob(directory, sformat("libcudart.so.{}*", major)).empty();
  };
  for (const Source source : {Source::variable, Source::inherited_path, Source::usr_local}) {
    for (const std::string& root : discovery.roots_of(source)) {
      for (const Layout& layout : layouts_at(host, host.real_path(root))) {
        if (host.is_same_file(layout.root, cuda.root)
            || std::ranges::none_of(layout.library_directories, has_runtime)) {
          continue;
        }
        if (Tools tools = tools_of(host, layout, major); tools.programs.contains("nvcc")) {
          return Installation{.layout = layout.kind,
                              .source = source,
                              .root = layout.root,
                              .version = {major},
                              .tools = std::move(tools),
                              .packages = layout.packages};
        }
      }
    }
  }
  return std::nullopt;
}

bool is_locked_compiler(Host& host, const Pin& pin, const Installation& each)
{
  return !pin.needs_compiler || !pin.locked || !pin.locked->compiler
         || release_of_nvcc(host, each.tools.programs.at("nvcc")).text()
                == pin.locked->compiler->version;
}

// Of equals the first wins. Null if there are none.
const Installation* best_compiler(Host& host, const Pin& pin, const Installation& cuda,
                                  const std::vector<const Installation*>& candidates)
{
  const auto flaws_of = [&](const Installation* each) {
    const Version release = release_of_compiler(*each);
    Strings includes = each->tools.include_directories;
    append(includes, cuda.tools.include_directories);
    return std::tuple(
        !lacks_for_compiling(host, *each).empty(),
        !release.starts_with(each->version.first(2)), // CCCL refuses headers of another release
        release != cuda.version.first(2),
        pin.is_for_building && !lacking_headers(host, cuda, includes).empty(),
        !is_locked_compiler(host, pin, *each));
  };
  const auto best = std::ranges::min_element(candidates, {}, flaws_of);
  return best == candidates.end() ? nullptr : *best;
}

// Adds what the toolchain does not have yet.
void borrow(const Tools& lent, Toolchain& toolchain)
{
  Tools& tools = toolchain.tools;
  for (const auto& program : lent.programs) {
    toolchain.borrows_tools |= tools.programs.insert(program).second;
  }
  if (tools.libdevice.empty() && !lent.libdevice.empty()) {
    tools.libdevice = lent.libdevice;
    toolchain.borrows_tools = true;
  }
}

// An nvcc comes with its own headers. ptxas and libdevice stay the pin's.
void take_compiler(const Installation& compiler, Toolchain& toolchain)
{
  toolchain.compiler = compiler;
  Tools& tools = toolchain.tools;
  const std::string& nvcc = compiler.tools.programs.at("nvcc");
  if (const auto own = toolchain.cuda.tools.programs.find("nvcc");
      own != toolchain.cuda.tools.programs.end() && own->second == nvcc) {
    return;
  }
  borrow(compiler.tools, toolchain);
  toolchain.borrows_tools = true;
  tools.programs["nvcc"] = nvcc;
  tools.include_directories.insert(tools.include_directories.begin(),
                                   compiler.tools.include_directories.begin(),
                                   compiler.tools.include_directories.end());
}

void note_lacks(Host& host, const Pin& pin, Toolchain& toolchain)
{
  toolchain.is_for_building = true;
  toolchain.lacks_cudnn_header =
      pin.needs_cudnn && toolchain.cudnn && lacks_header(*toolchain.cudnn);
  Strings& lacking = toolchain.lacks_for_building;
  lacking = toolchain.compiler ? lacks_for_compiling(host, *toolchain.compiler) : Strings{"nvcc"};
  toolchain.can_compile = lacking.empty();
  if (!toolchain.can_compile) {
    return;
  }
  const Version release = toolchain.cuda.version.first(2);
  if (pin.needs_compiler && !release_of_compiler(*toolchain.compiler).starts_with(release)) {
    lacking.push_back("nvcc " + release.text());
  }
  const Strings& includes = toolchain.tools.include_directories;
  append(lacking, lacking_headers(host, toolchain.cuda, includes));
}

// Wheels and conda's packages mostly come without a compiler. CUDA_HOME is about to name the
// toolchain, so a toolkit of the same major that the user had has to stay within reach.
void borrow_from_toolkits(Host& host, const Pin& pin, Discovery& discovery,
                          std::vector<const Installation*> candidates, Toolchain& toolchain)
{
  const Installation& cuda = toolchain.cuda;
  toolchain.replaced = toolkit_at_hand(host, discovery, cuda);
  if (pin.is_for_building) {
    append(candidates, all_toolkits(discovery, cuda));
  } else if (toolchain.replaced) {
    candidates.push_back(&*toolchain.replaced);
  }
  if (const Installation* compiler = best_compiler(host, pin, cuda, candidates)) {
    take_compiler(*compiler, toolchain);
  }
  if (toolchain.replaced) {
    borrow(toolchain.replaced->tools, toolchain);
  }
}

// The program that a script like `exec /path/program "$@"` starts; empty for any other file.
std::string wrapped_by(Host& host, const std::string& path)
{
  constexpr size_t k_longest_wrapper = 8192;
  if (ElfFile::open(host, path)->condition != ElfFile::Condition::not_elf) {
    return {};
  }
  const std::string script = host.read_file(path, k_longest_wrapper).value_or("");
  const std::string_view line = after(script, "\nexec ");
  std::string program;
  char quote = '\0';
  for (size_t at = 0; at < line.size() && (quote != '\0' || !has(" \t\n", line.substr(at, 1)));
       ++at) {
    if (quote == '\0' && line[at] == '\\') {
      program += line.substr(++at, 1);
    } else if (line[at] == quote || (quote == '\0' && has("'\"", line.substr(at, 1)))) {
      quote = quote == '\0' ? line[at] : '\0';
    } else {
      program += line[at];
    }
  }
  return program.starts_with('/') && has(line, "\"$@\"") ? program : "";
}

} // namespace

Strings lacks_for_building(Host& host, const Installation& cuda)
{
  Strings lacking = lacks_for_compiling(host, cuda);
  append(lacking, lacking_headers(host, cuda, cuda.tools.include_directories));
  return lacking;
}

bool lacks_header(const Installation& cudnn)
{
  return cudnn.layout != Kind::distribution && cudnn.tools.include_directories.empty();
}

void equip(Host& host, const Pin& pin, Discovery& discovery, Toolchain& toolchain)
{
  const Installation& cuda = toolchain.cuda;
  toolchain.tools = cuda.tools;
  const std::optional<Installation> wheel = cuda.tools.programs.contains("ptxas")
                                                ? std::nullopt
                                                : wheel_of_tools(host, cuda, discovery.own_roots());
  if (wheel) {
    borrow(wheel->tools, toolchain);
  }
  std::vector<const Installation*> own;
  for (const Installation* each : {&cuda, wheel ? &*wheel : nullptr}) {
    if (each && each->tools.programs.contains("nvcc")) {
      own.push_back(each);
    }
  }
  const bool is_toolkit = (cuda.layout == Kind::toolkit || cuda.layout == Kind::distribution)
                          && cuda.tools.programs.contains("nvcc");
  if (is_toolkit
      && (!pin.is_for_building
          || (lacks_for_building(host, cuda).empty() && is_locked_compiler(host, pin, cuda)))) {
    take_compiler(cuda, toolchain);
  } else {
    borrow_from_toolkits(host, pin, discovery, std::move(own), toolchain);
  }
  if (pin.is_for_building) {
    note_lacks(host, pin, toolchain);
  }
}

std::string nvcc_named_in(const std::string& value)
{
  const std::string_view ending = "/nvcc ";
  const size_t at = (value + " ").find(ending);
  const std::string path = at == std::string::npos ? "" : value.substr(0, at + ending.size() - 1);
  return path.starts_with('/') && !has(path, " /") ? path : "";
}

std::string behind_wrappers(Host& host, const std::string& program)
{
  constexpr int k_most_wrappers = 4;
  std::string path = host.real_path(program);
  for (int step = 0; step < k_most_wrappers; ++step) {
    const std::string next = wrapped_by(host, path);
    if (next.empty()) {
      break;
    }
    path = host.real_path(next);
  }
  return path;
}

Version release_of_nvcc(Host& host, const std::string& path)
{
  const Version own = tool_version(host, path);
  return own ? own : tool_version(host, behind_wrappers(host, path));
}

} // namespace cuenv
