#include "fix/undo/step_changes.hpp"

#include "fix/undo/files.hpp"
#include "python/metadata.hpp"
#include "util/value.hpp"

#include <sys/stat.h>

namespace cuenv {
namespace {

bool overlap(const PackageNames& first, const PackageNames& second)
{
  return std::ranges::any_of(first, [&](const std::string& name) { return second.contains(name); });
}

bool is_condas(const std::string& name)
{
  return name != package_of(name);
}

StepChanges::Paths as_set(const Strings& paths)
{
  return {paths.begin(), paths.end()};
}

// The user's own builds, less the editable ones that only point at their checkout. The files do not
// show all that are `known` to be such.
PackageNames irreplaceable_in(const Host& host, const std::string& tree,
                              const InstalledFiles& files, const PackageNames& known)
{
  const Inventory own_builds = own_builds_of(host, tree);
  PackageNames names;
  for (const InstalledFiles::Owner& owner : files.owners()) {
    if (!own_builds.contains(owner.name) && !known.contains(owner.name)) {
      continue;
    }
    const Value origin = parse_json(
        read_file_now(path_join(tree, owner.metadata) + "/direct_url.json").value_or(""));
    if (origin["dir_info"]["editable"].text != "true"
        || std::ranges::any_of(files.files_of({owner.name}), is_library_name)) {
      names.insert(owner.name);
    }
  }
  return names;
}

} // namespace

StepChanges::StepChanges(const Host& host, const Snapshot& snapshot)
    : m_snapshot(snapshot),
      m_scope(snapshot.scope()),
      m_is_settled(snapshot.is_settled()),
      m_before(host, snapshot.tree()),
      m_now(host, snapshot.prefix()),
      m_added(as_set(snapshot.added())),
      m_displaced(as_set(snapshot.displaced())),
      m_irreplaceable_before(irreplaceable_in(host, snapshot.tree(), m_before, m_scope.own_builds)),
      m_irreplaceable_now(irreplaceable_in(host, snapshot.prefix(), m_now, {}))
{
  for (const InstalledFiles* files : {&m_before, &m_now}) {
    for (const InstalledFiles::Owner& owner : files->owners()) {
      const bool has_changed = m_added.contains(owner.metadata) || m_added.contains(owner.record)
                               || m_displaced.contains(owner.record);
      if (has_changed && (may_be_of_step(owner.name) || is_half_linked(owner))) {
        m_replaced.insert(owner.name);
        m_metadata.insert(owner.metadata);
      }
    }
  }
  m_touched = m_replaced;
  for (const std::string& path : m_displaced) {
    m_displaced_inodes.insert(entry_at(snapshot.saved(path)).inode);
    for (const std::string& name : m_before.listing(path)) {
      if (may_be_of_step(name) && !stamp_now(snapshot.live(path)).is_file()) {
        m_touched.insert(name);
      }
    }
    // pip takes back an install that fails, but not all of it, and its record is then as it was.
    std::ranges::set_intersection(m_now.listing(path), m_scope.packages,
                                  std::inserter(m_touched, m_touched.end()));
  }
}

bool StepChanges::may_be_of_step(const std::string& name) const
{
  return m_is_settled || !m_scope.is_exact || m_scope.packages.contains(name);
}

// conda writes its own record last, so a distribution that it was linking has none.
bool StepChanges::is_half_linked(const InstalledFiles::Owner& owner) const
{
  const std::string installer =
      read_file_now(m_snapshot.live(owner.metadata) + "/INSTALLER").value_or("");
  return !is_condas(owner.name) && std::ranges::any_of(m_scope.packages, is_condas)
         && std::ranges::none_of(m_now.listing(owner.record), is_condas)
         && is_one_of(trim(installer), {"", "conda"});
}

PackageNames StepChanges::damaged_packages() const
{
  PackageNames damaged;
  for (const std::string& path : m_displaced) {
    const PackageNames intact = m_now.vouching_for(path, m_snapshot.live(path));
    if (intact != m_now.listing(path) && !is_bytecode(path)) {
      std::ranges::set_difference(m_now.vouching_for(path, m_snapshot.saved(path)), intact,
                                  std::inserter(damaged, damaged.end()));
    }
  }
  return damaged;
}

bool StepChanges::has_written(const std::string& path) const
{
  const std::string source = source_of(path);
  const auto is_metadata = [&](const std::string& each) { return m_metadata.contains(each); };
  return overlap(m_now.listing(source), m_replaced) || overlap(m_before.listing(source), m_replaced)
         || overlap(m_now.listing(source), m_scope.packages)
         || std::ranges::any_of(ancestors(path), is_metadata)
         || (is_conda_note(path) && (!m_replaced.empty() || !m_is_settled))
         || (path == m_scope.rewritten
             && (!m_is_settled || m_snapshot.is_rewritten_file_untouched()));
}

bool StepChanges::has_removed(const std::string& path) const
{
  const PackageNames owners = m_before.listing(source_of(path));
  return m_is_settled || has_written(path) || overlap(owners, m_touched)
         || (owners.empty() && is_named_after(m_touched, path));
}

// pip renames what it replaces to ~name, and uv and conda link their files from a cache.
bool StepChanges::may_have_left(const std::string& path) const
{
  struct stat info{};
  const bool is_linked = lstat(m_snapshot.live(path).c_str(), &info) == 0 && !S_ISDIR(info.st_mode)
                         && info.st_nlink > 1;
  return m_added.contains(path) && m_now.listing(source_of(path)).empty()
         && (is_linked || has(path, "/~") || is_named_after(m_scope.packages, path)
             || is_named_after(m_touched, path));
}

StepChanges::Standing StepChanges::standing_of(const std::string& path) const
{
  const std::string file = m_snapshot.live(path);
  const bool is_put_aside_by_pip =
      has(path, "/~") && m_displaced_inodes.contains(entry_at(file).inode);
  if (is_bytecode(path) || is_conda_note(path) || is_put_aside_by_pip
      || (path == m_scope.rewritten && m_snapshot.is_rewritten_file_untouched())) {
    return Standing::installed_by_it;
  }
  const PackageNames vouchers = m_now.vouching_for(path, file);
  if (!vouchers.empty() && !overlap(vouchers, m_replaced)) {
    return Standing::installed_by_another;
  }
  return vouchers.empty() || overlap(vouchers, m_irreplaceable_now) ? Standing::may_be_work
                                                                    : Standing::installed_by_it;
}

bool StepChanges::has_saved_work(const std::string& path) const
{
  if (is_bytecode(path) || is_conda_note(path)) {
    return false;
  }
  if (overlap(m_before.listing(path), m_irreplaceable_before)
      || overlap(m_now.listing(path), m_irreplaceable_now)) {
    return true;
  }
  const std::string file = m_snapshot.saved(path);
  if (!m_before.vouching_for(path, file).empty()) {
    return false;
  }
  // A settled tree lacks the records that have not changed. The environment's may be younger than
  // the file, so only a hash in them counts.
  return !entry_at(file).is_file() || !m_now.has_hash_of(path)
         || m_now.vouching_for(path, file).empty();
}

} // namespace cuenv
