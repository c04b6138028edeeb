#include "fix/undo/snapshot.hpp"

#include "fix/undo/files.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"
#include "version/requirement.hpp"

#include <sys/stat.h>

#include <cerrno>

namespace cuenv {
namespace {

constexpr std::string_view k_undo_folder = ".cuenv-undo";
constexpr std::string_view k_list_separator("\0", 1);
constexpr const char* k_any_package = "*";

Strings read_list(const std::string& file)
{
  return words(read_file_now(file, SIZE_MAX).value_or(""), k_list_separator);
}

void write_list(const std::string& file, const Strings& items)
{
  write_file(file, join(items, k_list_separator));
}

// The names in a folder of an environment, less cuenv's own. A wheel can put a file anywhere, so at
// the top only the hidden ones are left out, and the cache and the other environments that conda's
// first one holds.
Strings installed_names(const std::string& prefix, const std::string& path)
{
  Strings names = list_directory_now(path_join(prefix, path));
  std::erase_if(names, [&](const std::string& name) {
    return name.starts_with(".cuenv-")
           || (path.empty() && name != ".messages.txt"
               && (name.starts_with('.') || is_one_of(name, {"envs", "pkgs", "conda-bld"})));
  });
  return names;
}

// Several environments may share one folder on another disk.
std::string name_on_other_disks(const std::string& prefix)
{
  return sformat("{}-{}", k_undo_folder, digest(prefix).substr(0, 8));
}

void remove_part_on_other_disk(const std::string& prefix, const std::string& part)
{
  // A copy of an environment has links to the parts of the original.
  if (base_name(dir_name(part)) == name_on_other_disks(prefix)) {
    remove_tree(part);
    rmdir(dir_name(part).c_str());
  }
}

Strings parts_on_other_disks(const std::string& folder)
{
  return mapped(list_directory_now(folder + "/disks"), [&](const std::string& name) {
    return link_text(sformat("{}/disks/{}", folder, name));
  });
}

void remove_snapshot_folder(const std::string& prefix, const std::string& folder)
{
  for (const std::string& part : parts_on_other_disks(folder)) {
    remove_part_on_other_disk(prefix, part);
  }
  remove_tree(folder);
}

// Makes the tree of a snapshot in `folder`.
class TreeMaker {
public:
  TreeMaker(const Host& host, const std::string& prefix, const StepScope& scope, std::string folder,
            size_t number)
      : m_host(host.anew()),
        m_prefix(prefix),
        m_scope(scope),
        m_installed(host, prefix),
        m_folder(std::move(folder)),
        m_number(number)
  {
  }

  void save_folder(const std::string& path, const std::string& saved)
  {
    make_directories(saved);
    // A folder that is lost comes back with the mode of this one.
    chmod(saved.c_str(), (stamp_now(path_join(m_prefix, path)).mode & ALLPERMS) | S_IRWXU);
    for (const std::string& name : installed_names(m_prefix, path)) {
      save(path_join(path, name), path_join(saved, name));
    }
  }

private:
  void save(const std::string& path, const std::string& saved)
  {
    const std::string live = path_join(m_prefix, path);
    const Stamp stamp = entry_at(live);
    if (stamp.is_directory()) {
      save_folder(path, saved);
    } else if (stamp.is_link() && may_be_written_through(path)) {
      save_behind_link(path, saved);
    } else if (stamp.is_file() && may_be_written_in_place(path, stamp)) {
      copy_file(live, saved);
    } else if (stamp.is_file() || stamp.is_link()) {
      link_or_copy(live, saved);
    }
  }

  // Some releases of uv write into a file that is in their way and that no package owns.
  bool may_be_written_in_place(const std::string& path, const Stamp& stamp) const
  {
    constexpr uint64_t k_largest_copy = 64 << 20;
    return is_conda_note(path) || path.ends_with("/easy-install.pth")
           || (is_named_after(m_scope.packages, path) && stamp.size <= k_largest_copy
               && !is_bytecode(path) && m_installed.listing(path).empty());
  }

  // A link to a folder of data, or to a checkout, is left alone.
  bool may_be_written_through(const std::string& path)
  {
    const std::string live = path_join(m_prefix, path);
    const bool is_package_folder =
        base_name(dir_name(path)) == "site-packages" && is_named_after(m_scope.packages, path);
    return (is_package_folder || m_installed.lists_anything_below(path))
           && stamp_now(live).is_directory() && access(live.c_str(), W_OK) == 0
           && !is_within(m_host.real_path(dir_name(live)), m_host.real_path(live));
  }

  void save_behind_link(const std::string& path, const std::string& saved)
  {
    const std::string live = path_join(m_prefix, path);
    const std::string name = sformat("{}-{}", m_number, digest(path));
    const std::string part =
        sformat("{}/{}/{}", m_host.real_path(live), name_on_other_disks(m_prefix), name);
    make_link(part, sformat("{}/disks/{}", m_folder, name));
    remove_tree(part);
    make_private_directory(dir_name(part));
    make_link(link_text(live), part + "/link");
    save_folder(path, part + "/files");
    make_link(part + "/files", saved);
  }

  Host m_host;
  const std::string& m_prefix;
  const StepScope& m_scope;
  InstalledFiles m_installed;
  std::string m_folder;
  size_t m_number;
};

} // namespace

Snapshot::Snapshot(std::string prefix, std::string folder)
    : m_prefix(std::move(prefix)),
      m_folder(std::move(folder)),
      m_tree(m_folder + (entry_at(m_folder + "/cleared").exists() ? "/cleared" : "/files"))
{
}

Snapshot Snapshot::take(const Host& host, const std::string& prefix, const StepScope& scope)
{
  const std::string directory = snapshot_directory(prefix);
  const std::string partial = directory + "/partial";
  const size_t number = all_of(prefix).size() + 1;
  make_private_directory(directory);
  remove_snapshot_folder(prefix, partial);
  TreeMaker(host, prefix, scope, partial, number).save_folder("", partial + "/files");

  Strings planned(scope.packages.begin(), scope.packages.end());
  if (!scope.is_exact) {
    planned.emplace_back(k_any_package);
  }
  write_list(partial + "/planned", planned);
  write_list(partial + "/own", {scope.own_builds.begin(), scope.own_builds.end()});
  write_list(partial + "/rewritten", {scope.rewritten});
  reserve_space(reserve_of(prefix));
  const std::string folder = path_join(directory, std::to_string(number));
  move_file(partial, folder);
  return {prefix, folder};
}

std::vector<Snapshot> Snapshot::all_of(const std::string& prefix)
{
  std::vector<Snapshot> snapshots;
  for (int number = 1;; ++number) {
    const std::string folder = path_join(snapshot_directory(prefix), std::to_string(number));
    if (!entry_at(folder).is_directory()) {
      return snapshots;
    }
    snapshots.push_back({prefix, folder});
  }
}

StepScope Snapshot::scope() const
{
  const Strings planned = read_list(m_folder + "/planned");
  const Strings own = read_list(m_folder + "/own");
  const Strings rewritten = read_list(m_folder + "/rewritten");
  StepScope scope{.packages = {planned.begin(), planned.end()},
                  .own_builds = {own.begin(), own.end()},
                  .rewritten = rewritten.empty() ? "" : rewritten[0]};
  scope.is_exact =
      scope.packages.erase(k_any_package) == 0 && entry_at(m_folder + "/planned").exists();
  return scope;
}

bool Snapshot::is_settled() const
{
  return entry_at(m_folder + "/added").exists();
}

bool Snapshot::is_whole() const
{
  return std::ranges::all_of(parts_on_other_disks(m_folder),
                             [](const std::string& part) { return entry_at(part).is_directory(); });
}

bool Snapshot::is_rewritten_file_untouched() const
{
  const Strings note = read_list(m_folder + "/rewritten");
  return note.size() == 2 && note[1] == std::to_string(entry_at(live(note[0])).modified_ns);
}

std::string Snapshot::followed_link(const std::string& path) const
{
  const std::string part = dir_name(link_text(saved(path)));
  return base_name(dir_name(part)).starts_with(k_undo_folder) ? link_text(part + "/link") : "";
}

bool Snapshot::has_saved_folder(const std::string& path) const
{
  const Stamp stamp = entry_at(saved(path));
  return stamp.is_directory() || (stamp.is_link() && !followed_link(path).empty());
}

bool Snapshot::has_parts_on_other_disks() const
{
  return !parts_on_other_disks(m_folder).empty();
}

Strings Snapshot::added() const
{
  Strings paths;
  if (!is_settled()) {
    list_added("", paths);
    return paths;
  }
  paths = read_list(m_folder + "/added");
  std::erase_if(paths, [](const std::string& path) {
    return path.starts_with('/') || contains(split(path, "/"), "..");
  });
  return paths;
}

void Snapshot::list_added(const std::string& path, Strings& paths) const
{
  const Stamp stamp = entry_at(live(path));
  const bool was_folder = has_saved_folder(path);
  // A folder may have been moved to another disk since, and a link left in its place.
  const bool is_folder =
      stamp.is_directory() || (was_folder && stamp_now(live(path)).is_directory());
  const bool is_saved_kind = is_folder || stamp.is_link() || stamp.is_file();
  if (is_saved_kind && (!entry_at(saved(path)).exists() || was_folder != is_folder)) {
    paths.push_back(path);
  }
  for (const std::string& name : is_folder ? installed_names(m_prefix, path) : Strings()) {
    list_added(path_join(path, name), paths);
  }
}

Strings Snapshot::displaced() const
{
  Strings paths;
  for (const std::string& name : list_directory_now(m_tree)) {
    list_displaced(name, paths);
  }
  return paths;
}

void Snapshot::list_displaced(const std::string& path, Strings& paths) const
{
  if (has_saved_folder(path)) {
    for (const std::string& name : list_directory_now(saved(path))) {
      list_displaced(path_join(path, name), paths);
    }
  } else if (!are_same_file(saved(path), live(path))) {
    paths.push_back(path);
  }
}

void Snapshot::settle() const
{
  if (!entry_at(m_tree).exists()) {
    throw failure(
        sformat("{} was removed while the installer ran, so the fix cannot be undone", m_tree),
        "check the environment with `cuenv check`");
  }
  if (const std::string path = scope().rewritten; !path.empty()) {
    write_list(m_folder + "/rewritten", {path, std::to_string(entry_at(live(path)).modified_ns)});
  }
  write_list(m_folder + "/added", added());
  for (const std::string& name : list_directory_now(m_tree)) {
    drop_unchanged(name);
  }
}

void Snapshot::drop_unchanged(const std::string& path) const
{
  if (!has_saved_folder(path)) {
    if (are_same_file(saved(path), live(path))) {
      unlink(saved(path).c_str());
    }
    return;
  }
  if (!stamp_now(live(path)).is_directory()) {
    return;
  }
  for (const std::string& name : list_directory_now(saved(path))) {
    drop_unchanged(path_join(path, name));
  }
  if (followed_link(path).empty()) {
    rmdir(saved(path).c_str()); // which fails if anything is left in it
  } else if (list_directory_now(saved(path)).empty()) {
    const std::string part = dir_name(link_text(saved(path)));
    unlink(saved(path).c_str());
    unlink(sformat("{}/disks/{}", m_folder, base_name(part)).c_str());
    remove_part_on_other_disk(m_prefix, part);
  }
}

void Snapshot::mark_as_cleared()
{
  if (entry_at(m_tree).exists()) {
    move_file(m_tree, m_folder + "/cleared");
  }
  m_tree = m_folder + "/cleared";
}

void Snapshot::remove() const
{
  // Without its list it would be taken for a whole tree, so it goes in one step.
  const std::string spent = snapshot_directory(m_prefix) + "/spent";
  remove_snapshot_folder(m_prefix, spent);
  move_file(m_folder, spent);
  remove_snapshot_folder(m_prefix, spent);
}

std::string snapshot_directory(const std::string& prefix)
{
  return path_join(prefix, k_undo_folder);
}

std::string reserve_of(const std::string& prefix)
{
  return snapshot_directory(prefix) + "/reserve";
}

void remove_snapshot_directory(const std::string& prefix)
{
  const std::string directory = snapshot_directory(prefix);
  for (const std::string& name : list_directory_now(directory)) {
    remove_snapshot_folder(prefix, path_join(directory, name));
  }
  remove_tree(directory);
}

bool is_conda_note(std::string_view path)
{
  return is_one_of(path, {"conda-meta/history", ".messages.txt"});
}

bool is_named_after(const PackageNames& names, std::string_view path)
{
  const std::string_view folder = before(after(path, "/site-packages/"), "/");
  const std::string stem = normalize_package_name(folder.substr(0, folder.find_first_of(".-")));
  return std::ranges::any_of(names, [&](const std::string& each) {
    const std::string name = normalize_package_name(package_of(each));
    return name == stem || name.starts_with(stem + "-");
  });
}

} // namespace cuenv
