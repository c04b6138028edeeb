#include "repair/restore.hpp"

#include "repair/files.hpp"
#include "util/write.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

namespace cuenv {
namespace {

using Owner = InstalledFiles::Owner;
using Paths = std::set<std::string>;

bool overlap(const PackageNames& first, const PackageNames& second)
{
  return std::ranges::any_of(first, [&](const std::string& name) { return second.contains(name); });
}

bool is_condas(const std::string& name)
{
  return name != package_of(name);
}

Paths as_set(const Strings& paths)
{
  return {paths.begin(), paths.end()};
}

// The packages whose files are compiled work. Those of an editable install lie in its checkout.
PackageNames irreplaceable_in(const Host& host, const std::string& tree,
                              const InstalledFiles& files)
{
  PackageNames names;
  for (const auto& [name, source] : own_builds_of(host, tree)) {
    const auto only_points_at_checkout = [](const std::string& path) {
      return has(path, ".dist-info/") || !has(path, "/site-packages/") || has(path, "__editable__")
             || path.ends_with(".pth") || path.ends_with(".egg-link");
    };
    if (!std::ranges::all_of(files.files_of({name}), only_points_at_checkout)
        || !source.starts_with("file:")) {
      names.insert(name);
    }
  }
  return names;
}

// How an environment differs from a snapshot, and how much of that is the step's doing.
class StepChanges {
public:
  StepChanges(const Host& host, const Snapshot& snapshot)
      : before(host, snapshot.tree()),
        now(host, snapshot.prefix()),
        added(as_set(snapshot.added())),
        displaced(as_set(snapshot.displaced())),
        m_snapshot(snapshot),
        m_scope(snapshot.scope()),
        m_is_settled(snapshot.is_settled())
  {
    for (const InstalledFiles* files : {&before, &now}) {
      for (const Owner& owner : files->owners()) {
        const bool has_changed = added.contains(owner.metadata) || added.contains(owner.record)
                                 || displaced.contains(owner.record);
        if (has_changed && (may_be_of_step(owner.name) || is_half_linked(owner))) {
          replaced.insert(owner.name);
          metadata.insert(owner.metadata);
        }
      }
    }
    touched = replaced;
    for (const std::string& path : displaced) {
      for (const std::string& name : before.listing(path)) {
        if (!stamp_now(snapshot.live(path)).is_file() && may_be_of_step(name)) {
          touched.insert(name);
        }
      }
    }
  }

  // Whether what is at `path` now has to make way.
  bool has_written(const std::string& path) const
  {
    const std::string source = source_of(path);
    return overlap(now.listing(source), replaced) || overlap(before.listing(source), replaced)
           || std::ranges::any_of(ancestors(path),
                                  [&](const std::string& each) { return metadata.contains(each); })
           || (is_conda_note(path) && (!replaced.empty() || !m_is_settled))
           || (path == m_scope.rewritten
               && (!m_is_settled || m_snapshot.is_rewritten_file_untouched()));
  }

  // Whether a saved file that is gone is to come back.
  bool has_removed(const std::string& path) const
  {
    const PackageNames owners = before.listing(source_of(path));
    return m_is_settled || has_written(path) || overlap(owners, touched)
           || (owners.empty() && is_named_after(touched, path));
  }

  // Whether a new file that no record lists looks like the work of an installer that was cut short.
  // pip renames what it replaces to ~name, and uv and conda link their files from a cache.
  bool may_have_left(const std::string& path) const
  {
    struct stat info{};
    const bool is_linked = lstat(m_snapshot.live(path).c_str(), &info) == 0
                           && !S_ISDIR(info.st_mode) && info.st_nlink > 1;
    return added.contains(path) && now.listing(source_of(path)).empty()
           && (is_linked || has(path, "/~") || is_named_after(m_scope.packages, path)
               || is_named_after(touched, path));
  }

  const InstalledFiles before;
  const InstalledFiles now;
  const Paths added;
  const Paths displaced;
  PackageNames replaced; // their records have changed
  PackageNames touched;  // those, and the ones that have only begun to lose their files
  Paths metadata;        // of the replaced ones, old and new

private:
  bool may_be_of_step(const std::string& name) const
  {
    return m_is_settled || !m_scope.is_exact || m_scope.packages.contains(name);
  }

  // conda writes its own record last, so a distribution that it was linking has none.
  bool is_half_linked(const Owner& owner) const
  {
    const std::string installer =
        read_file_now(m_snapshot.live(owner.metadata) + "/INSTALLER").value_or("");
    return !is_condas(owner.name) && std::ranges::any_of(m_scope.packages, is_condas)
           && std::ranges::none_of(now.listing(owner.record), is_condas)
           && is_one_of(trim(installer), {"", "conda"});
  }

  const Snapshot& m_snapshot;
  StepScope m_scope;
  bool m_is_settled;
};

// Tells which of a snapshot's files may be somebody's work.
class SavedWork {
public:
  SavedWork(const Host& host, const Snapshot& snapshot, const InstalledFiles& before,
            const InstalledFiles& now)
      : m_snapshot(snapshot),
        m_before(before),
        m_now(now),
        m_irreplaceable(irreplaceable_in(host, snapshot.tree(), before)),
        m_irreplaceable_now(irreplaceable_in(host, snapshot.prefix(), now))
  {
  }

  bool includes(const std::string& path) const
  {
    if (is_bytecode(path) || is_conda_note(path)) {
      return false;
    }
    const std::string file = m_snapshot.saved(path);
    return overlap(m_before.listing(path), m_irreplaceable)
           || overlap(m_now.listing(path), m_irreplaceable_now)
           || (m_before.vouching_for(path, file).empty() && !has_known_hash(path, file));
  }

private:
  // A settled tree lacks the records that have not changed. One that is younger than the file would
  // vouch for it by its time alone.
  bool has_known_hash(const std::string& path, const std::string& file) const
  {
    return entry_at(file).is_file() && m_now.has_hash_of(path)
           && !m_now.vouching_for(path, file).empty();
  }

  const Snapshot& m_snapshot;
  const InstalledFiles& m_before;
  const InstalledFiles& m_now;
  PackageNames m_irreplaceable;
  PackageNames m_irreplaceable_now;
};

// The first half of an undo: takes the step's files out of the environment, and takes out of the
// tree what is not to come back.
class Clearer {
public:
  Clearer(const Host& host, const Snapshot& snapshot, KeptFiles& kept)
      : m_snapshot(snapshot),
        m_changes(host, snapshot),
        m_work(host, snapshot, m_changes.before, m_changes.now),
        m_irreplaceable(irreplaceable_in(host, snapshot.prefix(), m_changes.now)),
        m_kept(kept)
  {
    for (const std::string& path : m_changes.displaced) {
      m_saved_inodes.insert(entry_at(snapshot.saved(path)).inode);
    }
  }

  void clear()
  {
    Strings paths(m_changes.added.begin(), m_changes.added.end());
    std::ranges::set_difference(m_changes.displaced, m_changes.added, std::back_inserter(paths));
    // If this is cut short, the records still have to tell what is left to do.
    Paths records;
    for (const Owner& owner : m_changes.now.owners()) {
      records.insert(owner.record);
    }
    std::ranges::sort(paths, {}, [&](const std::string& path) { return records.contains(path); });
    for (const std::string& path : paths) {
      clear_file(path);
    }
    for (const std::string& folder : m_folders) {
      remove_bytecode_in(folder + "/__pycache__");
    }
    for (const std::string& path : std::views::reverse(m_changes.added)) {
      if (m_snapshot.is_settled() || m_folders.contains(path) || m_changes.displaced.contains(path)
          || m_changes.has_written(path) || m_changes.may_have_left(path)) {
        rmdir(m_snapshot.live(path).c_str()); // which fails if anything is left in it
      }
    }
    for (const std::string& path : m_changes.displaced) {
      settle_saved_file(path);
    }
  }

private:
  void clear_file(const std::string& path)
  {
    const std::string file = m_snapshot.live(path);
    const Stamp stamp = entry_at(file);
    // A link to a folder that the step has made is the user's, who has moved that folder.
    const bool is_folder =
        stamp.is_directory() || (stamp.is_link() && m_changes.now.lists_anything_below(path));
    const bool is_written = m_changes.has_written(path);
    if (!stamp.exists() || is_folder || (!is_written && !m_changes.may_have_left(path))) {
      return;
    }
    const PackageNames vouchers = m_changes.now.vouching_for(path, file);
    if (!vouchers.empty() && !overlap(vouchers, m_changes.replaced) && !is_conda_note(path)) {
      return; // another package has been installed over it since
    }
    const bool is_put_aside_by_pip = has(path, "/~") && m_saved_inodes.contains(stamp.inode);
    const bool is_rewritten = vouchers.empty() && m_snapshot.is_rewritten_file_untouched()
                              && path == m_snapshot.scope().rewritten;
    const bool can_be_fetched = !vouchers.empty() && !overlap(vouchers, m_irreplaceable);
    if (can_be_fetched || is_bytecode(path) || is_conda_note(path) || is_put_aside_by_pip
        || is_rewritten) {
      remove_tree(file);
    } else {
      m_kept.take(m_snapshot.prefix(), path, file);
    }
    m_cleared.insert(path);
    for (std::string folder = dir_name(path); m_folders.insert(folder).second;) {
      folder = dir_name(folder);
    }
  }

  // It would keep the folder of a package that is gone.
  void remove_bytecode_in(const std::string& folder) const
  {
    for (const std::string& name : list_directory_now(m_snapshot.live(folder))) {
      if (const std::string path = path_join(folder, name);
          is_bytecode(path) && m_cleared.contains(source_of(path))) {
        remove_tree(m_snapshot.live(path));
      }
    }
    rmdir(m_snapshot.live(folder).c_str());
  }

  void settle_saved_file(const std::string& path)
  {
    const std::string file = m_snapshot.saved(path);
    const bool is_vacant = !entry_at(m_snapshot.live(path)).exists();
    if (is_vacant && m_changes.has_removed(path)) {
      return;
    }
    if (m_work.includes(path)) {
      m_kept.add_copy(m_snapshot.prefix(), path, file);
    }
    if (is_vacant) {
      remove_tree(file);
      for (std::string folder = dir_name(path); !entry_at(m_snapshot.live(folder)).exists()
                                                && rmdir(m_snapshot.saved(folder).c_str()) == 0;) {
        folder = dir_name(folder);
      }
    }
  }

  const Snapshot& m_snapshot;
  const StepChanges m_changes;
  const SavedWork m_work;
  const PackageNames m_irreplaceable; // of those that are installed now
  KeptFiles& m_kept;
  std::set<uint64_t> m_saved_inodes;
  Paths m_cleared;
  Paths m_folders; // all those above a cleared file
};

void remove_empty_folders(const std::string& folder)
{
  if (entry_at(folder).is_directory()) {
    for (const std::string& name : list_directory_now(folder)) {
      remove_empty_folders(path_join(folder, name));
    }
    rmdir(folder.c_str());
  }
}

// The second half: moves each saved file whose place is vacant.
void put_back(const Snapshot& snapshot, const std::string& path, KeptFiles& kept)
{
  const std::string live = snapshot.live(path);
  const std::string saved = snapshot.saved(path);
  if (!snapshot.has_saved_folder(path)) {
    if (!entry_at(live).exists()) {
      move_file(saved, live);
    }
    return;
  }
  if (const std::string target = snapshot.followed_link(path); !target.empty()) {
    remove_empty_folders(live); // an installer may have put a folder in the link's place
    if (!entry_at(live).exists()) {
      make_link(target, live);
    }
  }
  if (entry_at(live).exists() && !stamp_now(live).is_directory()) {
    kept.take(snapshot.prefix(), path, live);
  }
  if (!entry_at(live).exists()) {
    // A new folder takes space, and one that is renamed does not.
    if (!snapshot.has_parts_on_other_disks() && rename(saved.c_str(), live.c_str()) == 0) {
      return;
    }
    make_directories(live);
    chmod(live.c_str(), stamp_now(saved).mode & ALLPERMS);
  }
  for (const std::string& name : list_directory_now(saved)) {
    put_back(snapshot, path_join(path, name), kept);
  }
  rmdir(saved.c_str());
}

} // namespace

PackageNames packages_changed_by(const Host& host, const Snapshot& snapshot)
{
  return StepChanges(host, snapshot).touched;
}

PackageNames packages_damaged_by(const Host& host, const Snapshot& snapshot)
{
  const InstalledFiles now(host, snapshot.prefix());
  PackageNames damaged;
  for (const std::string& path : snapshot.displaced()) {
    const PackageNames content = now.vouching_for(path, snapshot.live(path));
    if (content != now.listing(path) && !is_bytecode(path)) {
      std::ranges::set_difference(now.vouching_for(path, snapshot.saved(path)), content,
                                  std::inserter(damaged, damaged.end()));
    }
  }
  return damaged;
}

void keep_replaced_work(const Host& host, const Snapshot& snapshot, KeptFiles& kept)
{
  const InstalledFiles before(host, snapshot.tree());
  const InstalledFiles now(host, snapshot.prefix());
  const SavedWork work(host, snapshot, before, now);
  for (const std::string& path : snapshot.displaced()) {
    if (work.includes(path)) {
      kept.add_copy(snapshot.prefix(), path, snapshot.saved(path));
    }
  }
}

void restore_snapshots(const Host& host, const std::string& prefix, KeptFiles& kept)
{
  remove_tree(reserve_of(prefix));
  std::vector<Snapshot> snapshots = Snapshot::all_of(prefix);
  for (Snapshot& snapshot : std::views::reverse(snapshots)) {
    const bool is_resumed = snapshot.is_cleared();
    if (!is_resumed) {
      Clearer(host, snapshot, kept).clear();
      snapshot.mark_as_cleared();
    }
    for (const std::string& name : list_directory_now(snapshot.tree())) {
      put_back(snapshot, name, kept);
    }
    if (is_resumed) {
      keep_replaced_work(host, snapshot, kept); // its place may have been taken meanwhile
    }
    snapshot.remove();
  }
  remove_snapshot_directory(prefix);
  drop_kept_duplicates(prefix);
}

void discard_snapshots(const Host& host, const std::string& prefix, KeptFiles& kept)
{
  const std::vector<Snapshot> snapshots = Snapshot::all_of(prefix);
  for (const Snapshot& snapshot : snapshots) {
    keep_replaced_work(host, snapshot, kept);
  }
  // Without the first none is seen, however far the removal gets.
  if (!snapshots.empty()) {
    snapshots[0].remove();
  }
  remove_snapshot_directory(prefix);
}

} // namespace cuenv
