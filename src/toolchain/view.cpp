#include "toolchain/view.hpp"

#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/record.hpp"
#include "util/write.hpp"

#include <algorithm>
#include <cstdio>

namespace cuenv {
namespace {

// Paths below the view, and the link target or the script that each holds.
struct Content {
  FileMap links;
  FileMap scripts;
};

FileMap library_links(Host& host, const Toolchain& toolchain)
{
  FileMap links;
  FileMap aliases;
  for (const Installation* part : toolchain.parts()) {
    for (const auto& [name, path] : part->libraries) {
      const std::string real = host.real_path(path);
      const auto file = ElfFile::open(host, real);
      if (file->is_sound() && file->machine != host_machine()) {
        continue;
      }
      links[name] = real;
      const std::string stem = library_stem(name);
      if (library_stem(file->soname) == stem && !has(file->soname, "/")) {
        aliases.try_emplace(file->soname, real);
        aliases.try_emplace(stem + ".so", real);
      }
      // cuDNN 9 asks for its parts by their full version first, and would take that from anywhere.
      for (size_t count = 2; part->product == Installation::Product::cudnn && part->version[0] >= 9
                             && count <= part->version.size();
           ++count) {
        aliases.try_emplace(sformat("{}.so.{}", stem, part->version.first(count).text()), real);
      }
    }
  }
  links.merge(aliases);
  return links;
}

bool has_standard_layout(const Toolchain& toolchain)
{
  const Installation& cuda = toolchain.cuda;
  return cuda.layout == Installation::Layout::toolkit && !toolchain.borrows_tools
         && std::ranges::all_of(cuda.libraries, [&](const auto& library) {
              return is_within(library.second, cuda.root);
            });
}

Content content_of(Host& host, const Toolchain& toolchain)
{
  Content content;
  for (const auto& [name, real] : library_links(host, toolchain)) {
    content.links["lib64/" + name] = real;
  }
  const Tools& tools = toolchain.tools;
  // nvcc finds its headers and its other half from the path that it was started by.
  for (const auto& [name, path] : tools.programs) {
    content.scripts["bin/" + name] =
        sformat("#!/bin/sh\nexec {} \"$@\"\n", shell_word(host.real_path(path)));
  }
  if (has_standard_layout(toolchain)) {
    return content; // its own root serves as CUDA_HOME
  }
  if (!tools.libdevice.empty()) {
    content.links["nvvm/libdevice/libdevice.10.bc"] = tools.libdevice;
  }
  if (tools.include_directories.size() == 1) {
    content.links["include"] = tools.include_directories[0];
    return content;
  }
  for (const std::string& directory : tools.include_directories) {
    for (const std::string& name : host.list_directory(directory)) {
      if (!name.starts_with("__")) {
        content.links.try_emplace("include/" + name, path_join(directory, name));
      }
    }
  }
  return content;
}

std::string name_for(const Content& content)
{
  RecordWriter record;
  for (const FileMap* entries : {&content.links, &content.scripts}) {
    for (const auto& [path, value] : *entries) {
      record.text(path).text(value);
    }
  }
  return digest(record.bytes());
}

bool is_whole(const std::string& directory, const Content& content)
{
  size_t libraries = 0;
  for (const auto& [path, target] : content.links) {
    libraries += path.starts_with("lib64/") ? 1 : 0;
    if (link_text(path_join(directory, path)) != target) {
      return false;
    }
  }
  return list_directory_now(directory + "/lib64").size() == libraries
         && std::ranges::all_of(content.scripts, [&](const auto& script) {
              return read_file_now(path_join(directory, script.first)) == script.second;
            });
}

void build(const std::string& directory, const Content& content)
{
  const std::string parent = dir_name(directory);
  const Descriptor lock = lock_file(parent + "/.lock");
  if (is_whole(directory, content)) {
    return; // another launch was first
  }
  const TemporaryTree aside(make_unique_directory(parent + "/.new-"));
  for (const auto& [path, target] : content.links) {
    make_link(target, path_join(aside.path(), path));
  }
  for (const auto& [path, script] : content.scripts) {
    write_file(path_join(aside.path(), path), script, {.executable = true, .durable = false});
  }
  for (const char* standard : {"bin", "include", "lib64", "nvvm"}) {
    if (!content.links.contains(standard)) {
      make_directories(path_join(aside.path(), standard));
    }
  }
  if (rename(aside.path().c_str(), directory.c_str()) == 0 || is_whole(directory, content)) {
    return;
  }
  remove_tree(directory); // it is damaged
  if (rename(aside.path().c_str(), directory.c_str()) != 0) {
    throw_cannot("create", directory);
  }
}

// In the order of preference.
Strings view_directories(Host& host)
{
  Strings directories;
  // A search path cannot carry these characters.
  if (const std::string state = state_home(host);
      !state.empty() && state.find_first_of(":;$") == std::string::npos) {
    directories.push_back(state + "/cuenv/views");
  }
  directories.push_back(private_directory(host, "cuenv") + "/views");
  return directories;
}

std::string place(Host& host, const Content& content)
{
  const std::string name = name_for(content);
  const Strings parents = view_directories(host);
  for (const std::string& parent : parents) {
    const bool is_last = &parent == &parents.back();
    std::string directory = path_join(parent, name);
    try {
      if (is_last) {
        claim_private_directory(dir_name(parent));
      }
      if (!is_whole(directory, content)) {
        build(directory, content);
      }
      return directory;
    } catch (const Error&) {
      if (is_last) {
        throw;
      }
    }
  }
  return {};
}

} // namespace

size_t remove_dead_views(Host& host)
{
  size_t removed = 0;
  for (const std::string& parent : view_directories(host)) {
    const Stamp& stamp = host.journal().entry(dir_name(parent));
    if (!host.is_directory(parent) || (stamp.is_directory() && stamp.owner != geteuid())) {
      continue;
    }
    const Descriptor lock = lock_file(parent + "/.lock");
    for (const std::string& name : list_directory_now(parent)) {
      const std::string view = path_join(parent, name);
      const Strings links = host.glob(view, "lib64/*");
      const bool is_view = name.size() == digest("").size() && is_word(name, "")
                           && host.is_directory(view + "/lib64");
      if (name.starts_with(".new-")
          || (is_view && std::ranges::none_of(links, [&](const std::string& link) {
                return host.exists(link);
              }))) {
        remove_tree(view);
        ++removed;
      }
    }
  }
  return removed;
}

std::string links_to_driver(Host& host, const std::string& real_path)
{
  // The link by its soname outlasts an upgrade of the driver.
  const std::string by_soname = dir_name(real_path) + "/libcuda.so.1";
  const std::string target = host.is_same_file(by_soname, real_path) ? by_soname : real_path;
  std::string directory =
      place(host, {.links = {{"lib64/libcuda.so", target}, {"lib64/libcuda.so.1", target}}})
      + "/lib64";
  host.journal().contents(directory); // a cached launch must notice damage
  return directory;
}

View View::of(Host& host, const Toolchain& toolchain)
{
  const bool is_standard = has_standard_layout(toolchain);
  View view{.directory = place(host, content_of(host, toolchain))};
  view.libraries = view.directory + "/lib64";
  view.programs = toolchain.tools.programs.empty() ? "" : view.directory + "/bin";
  view.cuda_home = is_standard ? toolchain.cuda.root : view.directory;
  for (const char* part : {"", "/lib64", "/bin"}) {
    host.journal().contents(view.directory + part); // a cached launch must notice damage
  }
  return view;
}

} // namespace cuenv
