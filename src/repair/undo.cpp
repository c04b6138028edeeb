#include "repair/undo.hpp"

#include "repair/profile_edit.hpp"
#include "repair/recorder.hpp"
#include "repair/snapshot.hpp"
#include "toolchain/store.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

std::string version_in(const Inventory& inventory, const std::string& name)
{
  const auto found = inventory.find(name);
  return found == inventory.end() ? "" : found->second;
}

// Old files over those of a third release would make a package of two.
std::vector<Difference> differences_to_undo(Host& host, const FixRecord::Environment& environment,
                                            const std::string& folder)
{
  const auto& [prefix, before, after] = environment;
  const Inventory now = inventory_of(host, prefix);
  std::vector<Difference> differences = differences_between(after.value_or(now), before);
  if (!has_snapshot(prefix) && !differences.empty()) {
    throw failure(
        sformat("the files that the last fix replaced are gone from {}",
                snapshot_directory(prefix)),
        sformat("install the earlier releases by hand; {}/record.toml lists them", folder));
  }
  Inventory replaced; // which has those that were only installed again, too
  for (const std::string& tree : kept_trees(prefix)) {
    replaced.merge(inventory_of(host, tree));
  }
  for (const Difference& since : differences_between(after.value_or(now), now)) {
    if (std::ranges::count(differences, since.name, &Difference::name) > 0
        || replaced.contains(since.name)) {
      throw failure(sformat("{} has been changed in {} since the last fix, which left {}",
                            since.name, prefix, since.from.empty() ? "none" : since.from),
                    sformat("{} first, or install what you want by hand; before the fix "
                            "there was {}",
                            since.from.empty() ? "remove it" : "put that back",
                            version_in(before, since.name).empty()
                                ? "none"
                                : version_in(before, since.name)));
    }
  }
  return differences;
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
  UndoPlan plan;
  for (const FixRecord::Environment& environment : record.environments) {
    std::ranges::copy(differences_to_undo(host, environment, record.folder),
                      std::back_inserter(plan.differences));
  }
  for (size_t index = 0; index < record.files.size(); ++index) {
    const FixRecord::File& file = record.files[index];
    const std::string now = digest_of_file(file.path);
    if (file.existed ? now != digest_of_file(record.copy_of(index))
                     : stamp_now(file.path).exists()) {
      (file.written.empty() || now == file.written ? plan.files : plan.edited_files)
          .push_back(file.path);
    }
  }
  std::erase_if(record.toolchains,
                [&](const std::string& name) { return !contains(stored_toolchains(host), name); });
  plan.record = std::move(record);
  return plan;
}

void undo(Host& host, const UndoPlan& plan)
{
  // From here on an undo that is cut short is like a fix that was, and can be run again.
  FixRecord record = plan.record;
  for (FixRecord::Environment& environment : record.environments) {
    environment.after.reset();
  }
  record.is_finished = false;
  record.save();

  for (const FixRecord::Environment& environment : record.environments) {
    restore_snapshots(environment.prefix);
  }
  for (size_t index = 0; index < record.files.size(); ++index) {
    const FixRecord::File& file = record.files[index];
    const std::optional<std::string> content = read_file_now(record.copy_of(index));
    if (!content) {
      throw_cannot("read", record.copy_of(index));
    }
    if (contains(plan.files, file.path)) {
      file.existed ? rewrite_file(host, file.path, *content) : remove_tree(file.path);
    } else if (contains(plan.edited_files, file.path) && file.existed) {
      write_file(earlier_copy_of(file.path), *content);
    }
  }
  if (!record.toolchains.empty()) {
    const Descriptor turn = lock_store(host, IfTaken::wait);
    for (const std::string& name : record.toolchains) {
      remove_from_store(host, name);
    }
  }
  remove_tree(record.folder);
}

std::string earlier_copy_of(const std::string& path)
{
  return path + ".before-fix";
}

} // namespace cuenv
