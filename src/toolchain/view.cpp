#include "toolchain/view.hpp"

#include "host/directories.hpp"
#include "toolchain/store.hpp"
#include "toolchain/view_content.hpp"
#include "util/error.hpp"
#include "util/file_lock.hpp"
#include "util/format.hpp"
#include "util/record.hpp"
#include "util/write.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <tuple>

namespace cuenv {
namespace {

constexpr std::chrono::seconds k_longest_wait(30);

std::string name_for(const ViewContent& content)
{
  RecordWriter record;
  for (const FileMap* entries : {&content.links, &content.files}) {
    for (const auto& [path, value] : *entries) {
      record.text(path).text(value);
    }
  }
  return digest(record.bytes());
}

ViewContent placed_at(const std::string& directory, ViewContent content)
{
  for (auto& [path, text] : content.files) {
    text = replace_all(text, k_own_directory, shell_word(directory));
  }
  return content;
}

// The loader would take a stray library too, so lib64/ has to hold nothing else.
bool is_whole(const std::string& directory, const ViewContent& content)
{
  const auto is_expected = [&](const std::string& name) {
    return content.links.contains("lib64") || content.links.contains("lib64/" + name)
           || name == "stubs";
  };
  return stamp_now(directory).is_directory()
         && std::ranges::all_of(content.links,
                                [&](const auto& link) {
                                  return link_text(path_join(directory, link.first)) == link.second;
                                })
         && std::ranges::all_of(list_directory_now(directory + "/lib64"), is_expected)
         && std::ranges::all_of(content.files, [&](const auto& file) {
              return read_file_now(path_join(directory, file.first)) == file.second;
            });
}

// A link whose text is the name of the one machine that is known to have used a view.
std::string label_of(const std::string& view)
{
  return sformat("{}/.only-on-{}", dir_name(view), base_name(view));
}

// A verdict is kept only if what it rests on has not just been changed. With an old time on these
// directories, the launch that builds them can keep its own, and any change will still show.
void backdate_directories(const std::string& path)
{
  constexpr time_t k_seconds = 10;
  if (stamp_now(path, FinalLink::kept).is_directory()) {
    const timespec times[] = {{0, UTIME_OMIT}, {time(nullptr) - k_seconds, 0}};
    utimensat(AT_FDCWD, path.c_str(), times, 0);
    for (const std::string& name : list_directory_now(path)) {
      backdate_directories(path_join(path, name));
    }
  }
}

void build(const std::string& directory, const ViewContent& content)
{
  const std::string parent = dir_name(directory);
  // Without the lock the work may be done twice, but a view still gets its name in one step.
  const Descriptor lock = lock_file(parent + "/.lock", k_longest_wait);
  if (is_whole(directory, content)) {
    return; // another launch was first
  }
  const TemporaryTree aside(make_unique_directory(parent + "/.new-"));
  for (const auto& [path, target] : content.links) {
    make_link(target, path_join(aside.path(), path));
  }
  for (const auto& [path, text] : content.files) {
    write_file(path_join(aside.path(), path), text, {.executable = true, .durable = false});
  }
  if (!content.links.contains("lib64")) {
    make_directories(aside.path() + "/lib64");
  }
  backdate_directories(aside.path());
  if (!stamp_now(directory).exists()) {
    remove_tree(label_of(directory));
    // A view without its label is only kept for longer.
    std::ignore = symlink(host_name().c_str(), label_of(directory).c_str());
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
// Views are state and not cache, because people empty ~/.cache while their jobs run.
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

std::string place(Host& host, const ViewContent& content)
{
  const std::string name = name_for(content);
  if (!host.files().is_this_machines()) {
    std::string inside = path_join(k_scratch_directory, name);
    build(path_join(host.files().locate(k_scratch_directory), name), placed_at(inside, content));
    return inside;
  }
  const Strings parents = view_directories(host);
  for (const std::string& parent : parents) {
    const bool is_last = &parent == &parents.back();
    std::string directory = path_join(parent, name);
    try {
      if (is_last) {
        claim_private_directory(dir_name(parent));
      }
      if (const ViewContent placed = placed_at(directory, content); !is_whole(directory, placed)) {
        build(directory, placed);
      }
      if (const std::string user = link_text(label_of(directory));
          !user.empty() && user != host_name()) {
        unlink(label_of(directory).c_str());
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

// Whether no machine that shares the view can still follow the link.
bool is_dead_everywhere(Host& host, const std::string& view, const std::string& link)
{
  if (host.exists(link)) {
    return false;
  }
  const std::string target = host.real_path(link);
  if (!stored_name_of(host, target).empty()) {
    return true;
  }
  // What lay on another file system than the view does, such as a node's own disk, may differ from
  // node to node.
  const Strings above = ancestors(target);
  const std::string* remains =
      find_where(above, [&](const std::string& each) { return host.exists(each); });
  return link_text(label_of(view)) == host_name() && remains
         && host.journal().identity(*remains).device == host.journal().identity(view).device;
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
    const Descriptor lock = lock_file(parent + "/.lock", k_longest_wait);
    if (!lock) {
      continue; // what looks like remains is another launch's work
    }
    for (const std::string& name : list_directory_now(parent)) {
      const std::string view = path_join(parent, name);
      const Strings links = host.glob(view, "lib64/*");
      const bool is_view = name.size() == digest("").size() && is_word(name, "")
                           && host.journal().entry(view + "/lib64").exists();
      if (name.starts_with(".new-")
          || (is_view && std::ranges::all_of(links, [&](const std::string& link) {
                return is_dead_everywhere(host, view, link);
              }))) {
        remove_tree(view);
        remove_tree(label_of(view));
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
  const ViewContent libraries = libraries_of(host, toolchain);
  const std::string root = place(host, root_of(host, toolchain, libraries));
  View view{.libraries = place(host, libraries) + "/lib64",
            .programs = toolchain.tools.programs.empty() ? "" : root + "/bin",
            .cuda_home = is_own_root(host, toolchain) ? toolchain.cuda.root : root,
            .host_compilers = toolchain.host_compiler ? root + "/host" : ""};
  // A cached launch must notice damage.
  host.journal().contents(view.libraries);
  for (const std::string& part :
       words(toolchain.compiler ? ". bin host include lib64 libexec" : ". bin")) {
    host.journal().contents(tidy_path(path_join(root, part)));
  }
  return view;
}

} // namespace cuenv
