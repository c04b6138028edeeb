#include "fix/undo/undo.hpp"

#include "fix/undo/files.hpp"
#include "fix/undo/restore.hpp"
#include "fix/undo/step_changes.hpp"
#include "host/directories.hpp"
#include "toolchain/store.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

#include <fcntl.h>

namespace cuenv {
namespace {

std::string version_in(const Inventory& inventory, const std::string& name)
{
  const auto found = inventory.find(name);
  return found == inventory.end() ? "" : found->second;
}

// Old files over those of a third release would make a package of two.
void expect_no_change_since(const FixRecord::Environment& environment, const Inventory& now,
                            const PackageNames& changed)
{
  for (const Difference& since : differences_between(environment.after.value_or(now), now)) {
    if (changed.contains(since.name)) {
      const std::string earlier = version_in(environment.before, since.name);
      throw failure(sformat("{} has been changed in {} since the last fix, which left {}",
                            since.name, environment.prefix,
                            since.from.empty() ? "none" : since.from),
                    sformat("{} first, or install what you want by hand; before the fix "
                            "there was {}",
                            since.from.empty() ? "remove it" : "put that back",
                            earlier.empty() ? "none" : earlier));
    }
  }
}

void plan_for_environment(Host& host, const FixRecord::Environment& environment, UndoPlan& plan)
{
  const std::string& prefix = environment.prefix;
  const Inventory now = inventory_of(host, prefix);
  const std::vector<Snapshot> snapshots = Snapshot::all_of(prefix);
  const bool is_resumed = entry_at(plan.record.mark_of_undo()).exists();
  const bool has_changed_packages =
      environment.after.value_or(environment.before) != environment.before;
  if ((snapshots.empty() && has_changed_packages && !is_resumed)
      || !std::ranges::all_of(snapshots, &Snapshot::is_whole)) {
    throw failure(sformat("the files that the last fix replaced are gone from {}",
                          snapshot_directory(prefix)),
                  sformat("install the earlier releases by hand; {}/record.toml lists them",
                          plan.record.folder));
  }
  PackageNames changed;
  for (const Difference& each :
       differences_between(environment.before, environment.after.value_or(environment.before))) {
    changed.insert(each.name);
  }
  for (const Snapshot& snapshot : snapshots) {
    if (!snapshot.is_cleared()) {
      const StepChanges changes(host, snapshot);
      changed.insert(changes.packages().begin(), changes.packages().end());
    }
  }
  if (!is_resumed) {
    expect_no_change_since(environment, now, changed);
    append(plan.edited_files, edited_files_of(host, prefix, changed));
  }
  const auto is_changed = [&](const Difference& each) { return changed.contains(each.name); };
  append(plan.differences, filtered(differences_between(now, environment.before), is_changed));
  append(plan.jobs, jobs_using(host, prefix));
}

std::string digest_before(const FixRecord& record, size_t index)
{
  return record.files[index].existed ? digest_of_file(record.copy_of(index)) : digest_of_file("");
}

// `first` is the first change to the file. Nothing if the file is as it was before that.
std::optional<FileUndo> plan_for_file(const FixRecord& record, size_t first)
{
  const FixRecord::File& file = record.files[first];
  const std::string now = digest_of_file(file.path);
  if (now == digest_before(record, first)) {
    return std::nullopt;
  }
  // Taking back each change in turn has to lead to the start, with nobody's edit in between.
  FileUndo undo{file.path, file.existed, record.copy_of(first)};
  std::string state = now;
  for (size_t index = record.files.size(); index-- > first;) {
    if (const FixRecord::File& change = record.files[index];
        change.path == file.path && change.written == state) {
      state = digest_before(record, index);
      undo.may_hold_edit = undo.may_hold_edit || !change.is_cuenvs;
    }
  }
  undo.stays = state != digest_before(record, first);
  if (undo.stays && file.existed) {
    undo.beside = unused_path(file.path + ".before-fix");
  }
  return undo;
}

std::vector<FileUndo> plan_for_files(const FixRecord& record)
{
  std::vector<FileUndo> files;
  std::set<std::string> seen;
  for (size_t index = 0; index < record.files.size(); ++index) {
    if (const auto file = seen.insert(record.files[index].path).second
                              ? plan_for_file(record, index)
                              : std::nullopt) {
      files.push_back(*file);
    }
  }
  return files;
}

void undo_file(Host& host, const FileUndo& file, KeptFiles& kept)
{
  const std::optional<std::string> earlier = read_file_now(file.earlier_copy);
  if (!earlier) {
    throw_cannot("read", file.earlier_copy);
  }
  if (file.stays) {
    if (!file.beside.empty()) {
      write_file(file.beside, *earlier, {.is_private = true});
    }
    return;
  }
  if (const std::optional<std::string> now = read_file_now(file.path); now && file.may_hold_edit) {
    kept.add_text(state_home(host) + "/cuenv/kept", base_name(file.path), *now);
  }
  file.existed ? rewrite_file(host.real_path(file.path), *earlier) : remove_tree(file.path);
}

} // namespace

std::string last_fix_of(Host& host, const std::string& subject, const std::string& directory)
{
  for (const std::string& folder : record_folders(host)) {
    try {
      const std::optional<FixRecord> record = FixRecord::load(folder);
      if (record && (record->subject == subject || record->directory == directory)) {
        return folder;
      }
    } catch (const Error&) {
      // Another environment's damaged record is no concern of this one.
      if (folder == record_folder(host, subject)) {
        throw;
      }
    }
  }
  return {};
}

UndoPlan plan_undo(Host& host, FixRecord record)
{
  std::erase_if(record.toolchains,
                [&](const std::string& name) { return !contains(stored_toolchains(host), name); });
  UndoPlan plan{.record = std::move(record)};
  for (const FixRecord::Environment& environment : plan.record.environments) {
    plan_for_environment(host, environment, plan);
  }
  plan.files = plan_for_files(plan.record);
  return plan;
}

std::vector<FileUndo> undo(Host& host, const FixRecord& record, KeptFiles& kept)
{
  remove_tree(record.reserve());
  // From here on the packages are no longer as the fix left them. An empty file takes no space.
  const Descriptor mark(open(record.mark_of_undo().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  for (const FixRecord::Environment& environment : record.environments) {
    restore_snapshots(host, environment.prefix, kept);
  }
  if (!record.toolchains.empty()) {
    const Descriptor turn = lock_store(host, IfTaken::wait);
    for (const std::string& name : record.toolchains) {
      remove_from_store(host, name);
    }
  }
  std::vector<FileUndo> files = plan_for_files(record);
  for (const FileUndo& file : files) {
    undo_file(host, file, kept);
  }
  record.remove();
  return files;
}

} // namespace cuenv
