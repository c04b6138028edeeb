#include "fix/undo/restore.hpp"

#include "fix/undo/files.hpp"
#include "fix/undo/step_changes.hpp"
#include "util/write.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <ranges>

namespace cuenv {
namespace {

// The first half of an undo: takes the step's files out of the environment, and takes out of the
// tree what is not to come back.
class Clearer {
public:
  Clearer(const Host& host, const Snapshot& snapshot, KeptFiles& kept)
      : m_snapshot(snapshot), m_changes(host, snapshot), m_kept(kept)
  {
  }

  void clear()
  {
    Strings paths(m_changes.added().begin(), m_changes.added().end());
    std::ranges::set_difference(m_changes.displaced(), m_changes.added(),
                                std::back_inserter(paths));
    // If this is cut short, the records still have to tell what is left to do.
    StepChanges::Paths records;
    for (const InstalledFiles::Owner& owner : m_changes.installed_now().owners()) {
      records.insert(owner.record);
    }
    std::ranges::sort(paths, {}, [&](const std::string& path) { return records.contains(path); });
    for (const std::string& path : paths) {
      clear_file(path);
    }
    for (const std::string& folder : m_folders) {
      remove_bytecode_in(folder + "/__pycache__");
    }
    for (const std::string& path : std::views::reverse(m_changes.added())) {
      if (m_snapshot.is_settled() || m_folders.contains(path)
          || m_changes.displaced().contains(path) || m_changes.has_written(path)
          || m_changes.may_have_left(path)) {
        rmdir(m_snapshot.live(path).c_str()); // which fails if anything is left in it
      }
    }
    for (const std::string& path : m_changes.displaced()) {
      sort_out_saved_file(path);
    }
  }

private:
  void clear_file(const std::string& path)
  {
    const std::string file = m_snapshot.live(path);
    const Stamp stamp = entry_at(file);
    // A link to a folder that the step has made is the user's, who has moved that folder.
    const bool is_folder =
        stamp.is_directory()
        || (stamp.is_link() && m_changes.installed_now().lists_anything_below(path));
    const bool is_written = m_changes.has_written(path);
    if (!stamp.exists() || is_folder || (!is_written && !m_changes.may_have_left(path))) {
      return;
    }
    switch (m_changes.standing_of(path)) {
    case StepChanges::Standing::installed_by_another:
      return;
    case StepChanges::Standing::installed_by_it:
      remove_tree(file);
      break;
    case StepChanges::Standing::may_be_work:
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

  void sort_out_saved_file(const std::string& path)
  {
    const std::string file = m_snapshot.saved(path);
    const bool is_vacant = !entry_at(m_snapshot.live(path)).exists();
    if (is_vacant && m_changes.has_removed(path)) {
      return;
    }
    if (m_changes.has_saved_work(path)) {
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
  KeptFiles& m_kept;
  StepChanges::Paths m_cleared;
  StepChanges::Paths m_folders; // all those above a cleared file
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

void keep_replaced_work(const Host& host, const Snapshot& snapshot, KeptFiles& kept)
{
  const StepChanges changes(host, snapshot);
  for (const std::string& path : changes.displaced()) {
    if (changes.has_saved_work(path)) {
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
