#include "repair/snapshot.hpp"

#include "util/disk.hpp"
#include "util/write.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ranges>

namespace cuenv {
namespace {

constexpr const char* k_name = ".cuenv-undo";
constexpr int64_t k_nanoseconds = 1'000'000'000;

Stamp entry_at(const std::string& path)
{
  return stamp_now(path, FinalLink::kept);
}

// Those at the top of an environment that installers write to. A virtual environment may be a
// project's own directory, and conda's first one holds its cache and all the others.
Strings installed_parts(const std::string& prefix)
{
  const bool is_conda = entry_at(prefix + "/conda-meta").is_directory();
  Strings names = list_directory_now(prefix);
  std::erase_if(names, [&](const std::string& name) {
    return is_conda ? is_one_of(name, {k_name, "envs", "pkgs", "conda-bld"})
                    : !is_one_of(name, {"bin", "etc", "include", "lib", "lib64", "man", "share"});
  });
  return names;
}

// With its mode and its time, by which it is later known to be unchanged.
void copy_file(const std::string& from, const std::string& to)
{
  const Stamp stamp = entry_at(from);
  const Descriptor source = open_regular(from);
  const Descriptor copy(open(to.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  ssize_t count = source && copy ? 1 : -1;
  while (count > 0) {
    count = sendfile(copy.get(), source.get(), nullptr, size_t{1} << 30);
  }
  const timespec time{stamp.modified_ns / k_nanoseconds, stamp.modified_ns % k_nanoseconds};
  const timespec times[] = {time, time};
  if (count < 0 || fchmod(copy.get(), stamp.mode & ALLPERMS) != 0
      || futimens(copy.get(), times) != 0) {
    throw_cannot("keep a copy of", from);
  }
}

void keep(const std::string& live, const std::string& kept)
{
  const Stamp stamp = entry_at(live);
  if (stamp.is_directory()) {
    make_directories(kept);
    for (const std::string& name : list_directory_now(live)) {
      keep(path_join(live, name), path_join(kept, name));
    }
  } else if (stamp.is_link()) {
    make_link(link_text(live), kept);
  } else if (stamp.is_file()) {
    // conda adds to these two in place.
    if (live.ends_with("/conda-meta/history") || live.ends_with("/.messages.txt")
        || link(live.c_str(), kept.c_str()) != 0) {
      copy_file(live, kept);
    }
  }
}

// Only what is not in the layer at all counts, with all that is below it.
void list_added(const std::string& prefix, const std::string& files, const std::string& path,
                Strings& added)
{
  const Stamp live = entry_at(path_join(prefix, path));
  const Stamp kept = entry_at(path_join(files, path));
  const bool is_kept_kind = live.is_directory() || live.is_link() || live.is_file();
  if (is_kept_kind && (!kept.exists() || kept.is_directory() != live.is_directory())) {
    added.push_back(path);
  }
  for (const std::string& name :
       live.is_directory() ? list_directory_now(path_join(prefix, path)) : Strings()) {
    list_added(prefix, files, path_join(path, name), added);
  }
}

void drop_unchanged(const std::string& live, const std::string& kept)
{
  const Stamp old = entry_at(kept);
  const Stamp now = entry_at(live);
  if (old.is_directory() && now.is_directory()) {
    for (const std::string& name : list_directory_now(kept)) {
      drop_unchanged(path_join(live, name), path_join(kept, name));
    }
    rmdir(kept.c_str()); // which fails if anything is left in it
    return;
  }
  const bool is_same_copy = old.is_file() && now.is_file() && old.size == now.size
                            && old.modified_ns == now.modified_ns && old.modified_ns != 0;
  if (old.is_link() ? link_text(live) == link_text(kept)
                    : now.exists() && (old.inode == now.inode || is_same_copy)) {
    unlink(kept.c_str());
  }
}

// A directory stays if something else has been put there since. Byte code does not count, as it
// would keep a package that is gone importable.
void remove_added(const std::string& path)
{
  if (!entry_at(path).is_directory()) {
    remove_tree(path);
    return;
  }
  remove_tree(path + "/__pycache__");
  rmdir(path.c_str());
}

void put_back(const std::string& kept, const std::string& live)
{
  if (entry_at(kept).is_directory()) {
    make_directories(live);
    for (const std::string& name : list_directory_now(kept)) {
      put_back(path_join(kept, name), path_join(live, name));
    }
  } else if (rename(kept.c_str(), live.c_str()) != 0) {
    throw_cannot("put back", live);
  }
}

// Oldest first.
Strings layers_of(const std::string& prefix)
{
  Strings layers;
  for (int number = 1;; ++number) {
    const std::string layer = path_join(snapshot_directory(prefix), std::to_string(number));
    if (!entry_at(layer).is_directory()) {
      return layers;
    }
    layers.push_back(layer);
  }
}

} // namespace

std::string snapshot_directory(const std::string& prefix)
{
  return path_join(prefix, k_name);
}

void take_snapshot(const std::string& prefix)
{
  settle_snapshot(prefix);
  const TemporaryTree partial(snapshot_directory(prefix) + "/partial");
  remove_tree(partial.path());
  make_directories(partial.path() + "/files");
  for (const std::string& name : installed_parts(prefix)) {
    keep(path_join(prefix, name), path_join(partial.path() + "/files", name));
  }
  const std::string layer =
      path_join(snapshot_directory(prefix), std::to_string(layers_of(prefix).size() + 1));
  if (rename(partial.path().c_str(), layer.c_str()) != 0) {
    throw_cannot("create", layer);
  }
}

void settle_snapshot(const std::string& prefix)
{
  const Strings layers = layers_of(prefix);
  if (layers.empty() || entry_at(layers.back() + "/added").exists()) {
    return;
  }
  const std::string files = layers.back() + "/files";
  Strings added;
  for (const std::string& name : installed_parts(prefix)) {
    list_added(prefix, files, name, added);
  }
  write_file(layers.back() + "/added", join(added, std::string_view("\0", 1)));
  drop_unchanged(prefix, files);
}

void restore_snapshots(const std::string& prefix)
{
  settle_snapshot(prefix);
  const Strings layers = layers_of(prefix);
  for (const std::string& layer : std::views::reverse(layers)) {
    const std::optional<std::string> list = read_file_now(layer + "/added");
    if (!list) {
      throw_cannot("read", layer + "/added");
    }
    const Strings added = words(*list, std::string_view("\0", 1));
    for (const std::string& path : std::views::reverse(added)) {
      if (!path.starts_with('/') && !contains(split(path, "/"), "..")) {
        remove_added(path_join(prefix, path));
      }
    }
    write_file(layer + "/added", "");
    if (entry_at(layer + "/files").exists()) {
      put_back(layer + "/files", prefix);
    }
    // A layer without its list would be taken for a whole tree, so it goes in one step.
    const TemporaryTree spent(snapshot_directory(prefix) + "/spent");
    remove_tree(spent.path());
    if (rename(layer.c_str(), spent.path().c_str()) != 0) {
      throw_cannot("remove", layer);
    }
  }
  remove_tree(snapshot_directory(prefix) + "/partial");
  rmdir(snapshot_directory(prefix).c_str());
}

void discard_snapshots(const std::string& prefix)
{
  // Without the first layer none is seen, however far the removal gets.
  const std::string spent = snapshot_directory(prefix) + "/spent";
  remove_tree(spent);
  if (has_snapshot(prefix) && rename(layers_of(prefix)[0].c_str(), spent.c_str()) != 0) {
    throw_cannot("remove", snapshot_directory(prefix));
  }
  remove_tree(snapshot_directory(prefix));
}

bool has_snapshot(const std::string& prefix)
{
  return !layers_of(prefix).empty();
}

Strings kept_trees(const std::string& prefix)
{
  Strings trees = layers_of(prefix);
  for (std::string& tree : trees) {
    tree += "/files";
  }
  return trees;
}

void unshare_file(const std::string& path)
{
  const TemporaryTree copy(path + ".cuenv-copy");
  copy_file(path, copy.path());
  if (rename(copy.path().c_str(), path.c_str()) != 0) {
    throw_cannot("write", path);
  }
}

} // namespace cuenv
