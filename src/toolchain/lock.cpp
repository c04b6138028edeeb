// What a lock says of a toolchain, and whether another toolchain is the same.

#include "toolchain/lock.hpp"

#include "catalog/compiler.hpp"
#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/layout.hpp"
#include "toolchain/library_files.hpp"
#include "toolchain/store.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

namespace cuenv {
namespace {

// A file without a build-id is known by its content.
std::string identity_of(Host& host, const std::string& path)
{
  const auto file = ElfFile::open(host, path);
  return file->build_id.empty() || !file->is_sound() ? "content-" + digest(file->bytes())
                                                     : file->build_id;
}

void add_package(Host& host, std::vector<Package>& packages, Package package,
                 const std::string& root)
{
  if (find_package(packages, package.name)) {
    return;
  }
  package.sha256 = package.source == Package::Source::conda
                       ? parse_json(host.read_file(package.record).value_or(""))["sha256"].text
                       : recorded_checksum(host, root, package.name);
  if (!is_word(package.sha256, "")) {
    package.sha256.clear();
  }
  packages.push_back(std::move(package));
}

// The packages of ptxas and libdevice, which may be wheels in a conda prefix.
void add_tool_packages(Host& host, LockEntry& entry, const Toolchain& toolchain)
{
  const auto ptxas = toolchain.tools.programs.find("ptxas");
  if (ptxas == toolchain.tools.programs.end()) {
    return;
  }
  // One that another toolkit has lent is no part of the libraries' own installation.
  for (const std::optional<Installation>& lender : {toolchain.compiler, toolchain.replaced}) {
    const bool is_wheel_of_tools =
        lender && lender->source == Source::environment && lender->libraries.empty();
    if (lender && !is_wheel_of_tools && lender->root != toolchain.cuda.root
        && is_within(ptxas->second, lender->root)) {
      return;
    }
  }
  const Strings names{wheel_name("cuda-nvcc", toolchain.cuda.version[0]), "nvidia-nvvm",
                      "cuda-nvcc-tools", "cuda-nvvm-tools"};
  const std::string home = dir_name(dir_name(ptxas->second));
  const bool is_wheel = base_name(dir_name(home)) == "nvidia";
  const std::string root = is_wheel ? dir_name(home) : home;
  for (const Layout& layout : layouts_at(host, root)) {
    for (const Package& package : layout.packages) {
      if (contains(names, package.name) && is_within(ptxas->second, layout.root)) {
        add_package(host, entry.packages, package, layout.root);
      }
    }
  }
}

// Whether `cuenv install` would ask for a package of this name to get a toolchain that builds.
bool is_for_building(const std::string& name, int major)
{
  const CompilerCatalog& catalog = compiler_catalog();
  const auto is_its_wheel = [&](const auto& extra) { return extra.second == name; };
  const auto is_its_library = [&](const Component& each) {
    return each.is_core && each.conda != "cudnn"
           && (name == each.conda || name == wheel_name(each.wheel, major));
  };
  return contains(catalog.conda_packages, name) || contains(catalog.conda_libraries, name)
         || catalog.later_conda_packages.contains(name)
         || std::ranges::any_of(catalog.wheels, is_its_wheel)
         || std::ranges::any_of(components(), is_its_library);
}

// Empty if the installation has the locked build.
std::string drift_of_one(Host& host, const std::string& soname, const LockedLibrary& locked,
                         const Installation& installation)
{
  const std::string path = installation.library(host, soname);
  if (path.empty()) {
    // What only a full toolkit has is not missed until something asks for it.
    const Component* component = component_of(soname);
    const bool is_core = component && component->is_core && !has(soname, ".alt.");
    return is_core ? sformat("{}: locked {}, found none", soname, locked.describe()) : "";
  }
  const LockedLibrary found{installation.version_of(host, soname), identity_of(host, path)};
  return found.build_id == locked.build_id
             ? ""
             : sformat("{}: locked {}, found {} at {}", soname, locked.describe(), found.describe(),
                       host.real_path(path));
}

} // namespace

std::string LockedLibrary::describe() const
{
  const std::string build = sformat("build {}", build_id.substr(0, 16));
  return version.empty() ? build : sformat("{} ({})", version, build);
}

LockedCompanion LockedCompanion::of(Host& host, const std::string& soname, const std::string& path,
                                    const Package* package)
{
  LockedCompanion companion{
      soname, {release_of_library(host, host.real_path(path)).text(), identity_of(host, path)}};
  if (package && is_plain_word(package->name) && is_plain_word(package->version)) {
    companion.library.version = package->version;
    companion.library.package = package->name;
    companion.source = package->source;
    companion.package_build = is_plain_word(package->build) ? package->build : "";
  }
  return companion;
}

LockedCompiler LockedCompiler::of(Host& host, const Toolchain& toolchain)
{
  const Installation& source = *toolchain.compiler;
  const Version release = release_of_nvcc(host, source.tools.programs.at("nvcc"));
  LockedCompiler compiler{.version = (release ? release : source.version).text()};
  for (const Package& package : source.packages) {
    if (is_for_building(package.name, source.version[0])) {
      add_package(host, compiler.packages, package, source.root);
    }
  }
  return compiler;
}

LockEntry LockEntry::of(Host& host, const Toolchain& toolchain)
{
  LockEntry entry{.cuda = toolchain.cuda.version.text(),
                  .cudnn = toolchain.cudnn ? toolchain.cudnn->version.text() : "",
                  .is_from_environment = toolchain.cuda.source == Source::environment};
  for (const Installation* part : toolchain.parts()) {
    for (const auto& [name, path] : part->libraries) {
      const std::string& soname = ElfFile::open(host, path)->soname;
      if (!is_pinned(soname) || !is_word(soname, "._-+") || entry.libraries.contains(soname)
          || part->library(host, soname).empty()) {
        continue;
      }
      const Package* package = part->package_of(soname);
      entry.libraries[soname] = {part->version_of(host, soname),
                                 identity_of(host, part->library(host, soname)),
                                 package ? package->name : ""};
      if (package) {
        add_package(host, entry.packages, *package, part->root);
      }
    }
  }
  add_tool_packages(host, entry, toolchain);
  std::ranges::sort(entry.packages, {}, &Package::name);
  return entry;
}

bool LockEntry::is_held_by(Host& host, const Installation& installation) const
{
  return std::ranges::all_of(libraries, [&](const auto& library) {
    return is_cudnn(library.first) != (installation.product == Installation::Product::cudnn)
           || drift_of_one(host, library.first, library.second, installation).empty();
  });
}

Strings LockEntry::drift_of(Host& host, const Toolchain& toolchain) const
{
  Strings lines;
  for (const auto& [soname, locked] : libraries) {
    lines.push_back(drift_of_one(host, soname, locked, toolchain.part_for(soname)));
  }
  std::erase(lines, "");
  return lines;
}

Strings LockEntry::drift_within(Host& host, const Installation& installation) const
{
  Strings lines;
  for (const auto& [soname, locked] : libraries) {
    lines.push_back(installation.library(host, soname).empty()
                        ? ""
                        : drift_of_one(host, soname, locked, installation));
  }
  std::erase(lines, "");
  return lines;
}

} // namespace cuenv
