#include "repair/recorder.hpp"

#include "repair/snapshot.hpp"
#include "util/write.hpp"

#include <algorithm>

namespace cuenv {

void Recorder::begin()
{
  if (std::exchange(m_has_begun, true)) {
    return;
  }
  const std::optional<FixRecord> earlier = FixRecord::load(m_record.folder);
  if (!earlier) {
    return;
  }
  const auto is_as_it_was_left = [&](const FixRecord::Environment& each) {
    return has_snapshot(each.prefix)
           && (!each.after || each.after == inventory_of(m_host, each.prefix));
  };
  if (!earlier->is_finished && std::ranges::all_of(earlier->environments, is_as_it_was_left)) {
    m_record = *earlier;
    return;
  }
  remove_tree(m_record.folder);
  for (const FixRecord::Environment& each : earlier->environments) {
    discard_snapshots(each.prefix);
  }
}

void Recorder::before_changing_packages(const std::string& prefix)
{
  begin();
  if (contains(m_prefixes, prefix)) {
    return;
  }
  const auto known =
      std::ranges::find(m_record.environments, prefix, &FixRecord::Environment::prefix);
  if (known == m_record.environments.end()) {
    discard_snapshots(prefix); // those of a fix whose record is gone
    take_snapshot(prefix);
    m_record.environments.push_back({prefix, inventory_of(m_host, prefix)});
  } else {
    take_snapshot(prefix);
    known->after.reset();
  }
  m_prefixes.push_back(prefix);
  m_record.save();
}

void Recorder::before_changing_file(const std::string& path)
{
  begin();
  if (const auto known = std::ranges::find(m_record.files, path, &FixRecord::File::path);
      known != m_record.files.end()) {
    known->written.clear();
  } else {
    const std::optional<std::string> content = read_file_now(path);
    if (!content && stamp_now(path).exists()) {
      throw_cannot("read", path);
    }
    m_record.files.push_back({path, content.has_value()});
    write_file(m_record.copy_of(m_record.files.size() - 1), content.value_or(""));
  }
  m_record.save();
}

void Recorder::after_adding_toolchain(const std::string& name)
{
  begin();
  append_unique(m_record.toolchains, name);
  m_record.save();
}

void Recorder::finish(bool succeeded)
{
  if (!m_has_begun) {
    return;
  }
  for (FixRecord::Environment& each : m_record.environments) {
    settle_snapshot(each.prefix);
    each.after = inventory_of(m_host, each.prefix);
  }
  for (FixRecord::File& file : m_record.files) {
    file.written = file.written.empty() ? digest_of_file(file.path) : file.written;
  }
  m_record.is_finished = succeeded;
  m_record.save();
}

Strings Recorder::snapshots() const
{
  Strings directories;
  std::ranges::transform(m_prefixes, std::back_inserter(directories), snapshot_directory);
  return directories;
}

std::string digest_of_file(const std::string& path)
{
  const std::optional<std::string> content = read_file_now(path);
  return content ? digest(*content) : "absent";
}

} // namespace cuenv
