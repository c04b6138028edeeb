#include "fix/undo/recorder.hpp"

#include "fix/undo/files.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

// If the step fails, that is the error to report. An undo can do without the notes.
void take_step_and_notes(const Recorder::Step& step, const Recorder::Step& take_notes)
{
  try {
    step();
  } catch (const Error& of_step) {
    try {
      take_notes();
    } catch (const Error&) {
      throw Error(of_step);
    }
    throw;
  }
  take_notes();
}

} // namespace

void Recorder::begin()
{
  if (m_has_begun) {
    return;
  }
  if (const std::optional<FixRecord> earlier = FixRecord::load(m_record.folder)) {
    const auto is_as_it_was_left = [&](const FixRecord::Environment& each) {
      return !Snapshot::all_of(each.prefix).empty()
             && (!each.after || each.after == inventory_of(m_host, each.prefix));
    };
    if (entry_at(earlier->mark_of_undo()).exists()) {
      throw failure("the undo of the last fix was cut short",
                    sformat("finish it with `cuenv fix --undo`, or give it up by removing {}",
                            earlier->folder));
    }
    if (!earlier->is_finished && std::ranges::all_of(earlier->environments, is_as_it_was_left)) {
      m_record = *earlier;
      // It may have been killed before it got to this, and its snapshots may soon be deleted.
      for (const FixRecord::Environment& each : m_record.environments) {
        for (const Snapshot& snapshot : Snapshot::all_of(each.prefix)) {
          keep_replaced_work(m_host, snapshot, m_kept);
        }
      }
    } else {
      earlier->remove();
      for (const FixRecord::Environment& each : earlier->environments) {
        discard_snapshots(m_host, each.prefix, m_kept);
      }
    }
  } else {
    m_record.remove(); // what is left of one whose removal was cut short
  }
  m_has_begun = true;
}

void Recorder::change_environment(const std::string& prefix, const StepScope& scope,
                                  const StepOnSnapshot& step)
{
  begin();
  auto environment =
      std::ranges::find(m_record.environments, prefix, &FixRecord::Environment::prefix);
  if (environment == m_record.environments.end()) {
    discard_snapshots(m_host, prefix, m_kept); // those of a fix whose record is gone
    environment = m_record.environments.insert(environment, {prefix, inventory_of(m_host, prefix)});
  }
  environment->after.reset();
  m_record.save();
  const Snapshot snapshot = Snapshot::take(m_host, prefix, scope);
  take_step_and_notes(std::bind_front(step, snapshot), [&] {
    snapshot.settle();
    keep_replaced_work(m_host, snapshot, m_kept);
    environment->after = inventory_of(m_host, prefix);
    m_record.save();
  });
}

void Recorder::add_file(FixRecord::File file)
{
  begin();
  const std::optional<std::string> content = read_file_now(file.path);
  if (!content && stamp_now(file.path).exists()) {
    throw_cannot("read", file.path);
  }
  file.existed = content.has_value();
  FixRecord longer = m_record;
  longer.files.push_back(std::move(file));
  write_file(longer.copy_of(m_record.files.size()), content.value_or(""), {.is_private = true});
  // An undo may write each file twice: as it was, and as it is.
  remove_tree(longer.reserve());
  reserve_space(longer.reserve(), 2 * disk_usage(longer.folder));
  longer.save();
  m_record.files = std::move(longer.files);
}

void Recorder::change_file(const std::string& path, std::string_view content)
{
  add_file({.path = path, .written = digest(content), .is_cuenvs = true});
  write_file(m_host.real_path(path), content);
}

void Recorder::change_files(const Strings& paths, bool by_cuenv, const Step& step)
{
  if (paths.empty()) {
    step();
    return;
  }
  for (const std::string& path : paths) {
    add_file({.path = path, .is_cuenvs = by_cuenv});
  }
  const size_t first = m_record.files.size() - paths.size();
  take_step_and_notes(step, [&] {
    for (FixRecord::File& file : std::span(m_record.files).subspan(first, paths.size())) {
      file.written = digest_of_file(file.path);
    }
    m_record.save();
  });
}

void Recorder::after_adding_toolchain(const std::string& name)
{
  begin();
  append_unique(m_record.toolchains, name);
  m_record.save();
}

void Recorder::mark_as_finished()
{
  if (m_has_begun) {
    m_record.is_finished = true;
    m_record.save();
  }
}

} // namespace cuenv
