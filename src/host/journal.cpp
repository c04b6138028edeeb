#include "host/journal.hpp"

#include "util/record.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>

namespace cuenv {
namespace {

// The kinds of record in a snapshot.
constexpr std::string_view k_variable = "v";
constexpr std::string_view k_kernel_file = "k";
constexpr std::string_view k_target = "t";
constexpr std::string_view k_contents = "c";
constexpr std::string_view k_entry = "e";
constexpr std::string_view k_base = "b"; // the paths that follow are relative to this directory

std::string kernel_file_now(const std::string& path)
{
  return read_file_now(path, 4096).value_or("");
}

// The part of a stamp that an answer of this kind depended on.
Stamp relevant(Stamp stamp, std::string_view kind)
{
  if (stamp.is_directory() && kind != k_contents) {
    stamp.size = 0;
    stamp.modified_ns = 0;
    stamp.changed_ns = 0;
  }
  return stamp;
}

// One answer about a file, as a snapshot holds it.
struct Look {
  std::string_view path;
  std::string_view kind;
  Stamp stamp;
};

// The deepest directory that holds over half of the sorted paths, with its final slash.
std::string_view busiest_directory(const std::vector<Look>& looks)
{
  std::string_view busiest;
  const size_t half = looks.size() / 2;
  for (size_t index = 0; index + half < looks.size(); ++index) {
    const std::string_view first = looks[index].path;
    const std::string_view shared(first.begin(),
                                  std::ranges::mismatch(first, looks[index + half].path).in1);
    if (const size_t length = shared.rfind('/') + 1; length > busiest.size()) {
      busiest = shared.substr(0, length);
    }
  }
  return busiest;
}

// Most of a Python job's files lie in one site directory. Looking them up from there saves the
// kernel a walk down from the root for each.
void write_looks(const FileSystem& files, std::vector<Look> looks, RecordWriter& out)
{
  std::ranges::sort(looks, {}, &Look::path);
  const std::string base(busiest_directory(looks));
  const bool has_base =
      files.is_this_machines() && base.size() > 1 && files.stamp(base).is_directory();
  const auto is_below_base = [&](const Look& look) {
    return has_base && look.path.starts_with(base) && look.path.size() > base.size()
           && look.path[base.size()] != '/';
  };
  for (const Look& look : looks) {
    if (!is_below_base(look)) {
      out.text(look.kind).text(look.path).text(look.stamp.bytes());
    }
  }
  if (has_base) {
    out.text(k_base).text(base);
  }
  for (const Look& look : looks) {
    if (is_below_base(look)) {
      out.text(look.kind).text(look.path.substr(base.size())).text(look.stamp.bytes());
    }
  }
}

} // namespace

Journal::Journal(FileSystem files, std::shared_ptr<const Variables> variables)
    : m_files(std::move(files)),
      m_variables(std::move(variables)),
      m_started_ns(
          std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count())
{
}

Journal::Answers& Journal::answers(FinalLink final_link)
{
  return final_link == FinalLink::followed ? m_targets : m_entries;
}

Journal::Seen& Journal::look(const std::string& path, FinalLink final_link)
{
  const auto [at, is_new] = answers(final_link).try_emplace(path);
  if (is_new) {
    at->second.stamp = m_files.stamp(path, final_link);
  }
  return at->second;
}

const Stamp& Journal::target(const std::string& path)
{
  return look(path, FinalLink::followed).stamp;
}

const Stamp& Journal::contents(const std::string& path)
{
  Seen& seen = look(path, FinalLink::followed);
  seen.with_contents = true;
  return seen.stamp;
}

const Stamp& Journal::entry(const std::string& path)
{
  return look(path, FinalLink::kept).stamp;
}

std::string Journal::kernel_file(const std::string& path)
{
  const auto [at, is_new] = m_kernel_files.try_emplace(path);
  if (is_new) {
    at->second = kernel_file_now(path);
  }
  return at->second;
}

// File times advance in ticks, so a file changed twice within one tick keeps its stamp.
bool Journal::is_settled(const Stamp& stamp) const
{
  constexpr int64_t k_second = 1'000'000'000;
  const int64_t tick = stamp.changed_ns % k_second == 0 ? 2 * k_second : k_second / 50;
  return stamp.changed_ns < m_started_ns - tick;
}

bool Journal::contents_are_watched(const std::string& directory) const
{
  const auto found = m_targets.find(directory);
  return found != m_targets.end() && found->second.with_contents
         && found->second.stamp.is_directory();
}

// One look at a directory stands in for many looks at names that it lacks.
void Journal::watch_directories_with_many_misses()
{
  constexpr int k_many = 4;
  std::unordered_map<std::string, int> misses;
  for (const auto& [path, seen] : m_targets) {
    if (seen.stamp.error == ENOENT) {
      ++misses[dir_name(path)];
    }
  }
  for (const auto& [directory, count] : misses) {
    if (count >= k_many && is_settled(target(directory))) {
      contents(directory);
    }
  }
}

// What is no link is its own target, so one look at it serves for both.
bool Journal::is_implied_by_entry(const std::string& path, const Seen& target) const
{
  const auto entry = m_entries.find(path);
  return target.stamp.is_file() && entry != m_entries.end() && entry->second.stamp == target.stamp
         && !is_implied_by_parent(path, entry->second, FinalLink::kept);
}

bool Journal::is_implied_by_parent(const std::string& path, const Seen& seen,
                                   FinalLink final_link) const
{
  if (seen.stamp.error == ENOENT) {
    // A dangling link is missing too, but can come alive without its directory changing.
    return contents_are_watched(dir_name(path))
           && m_files.stamp(path, FinalLink::kept).error == ENOENT;
  }
  return final_link == FinalLink::kept && contents_are_watched(dir_name(path))
         && m_files.stamp(path, FinalLink::kept) == seen.stamp;
}

std::optional<std::string> Journal::snapshot()
{
  RecordWriter out;
  for (const auto& [name, value] : m_variables->asked()) {
    out.text(k_variable).text(name).maybe(value);
  }
  for (const auto& [path, content] : m_kernel_files) {
    out.text(k_kernel_file).text(path).text(content);
  }
  watch_directories_with_many_misses();
  std::vector<Look> looks;
  for (const FinalLink final_link : {FinalLink::followed, FinalLink::kept}) {
    const bool is_followed = final_link == FinalLink::followed;
    for (const auto& [path, seen] : answers(final_link)) {
      if (is_implied_by_parent(path, seen, final_link)
          || (is_followed && is_implied_by_entry(path, seen))) {
        continue;
      }
      const std::string_view followed_kind = seen.with_contents ? k_contents : k_target;
      const std::string_view kind = is_followed ? followed_kind : k_entry;
      const Stamp stamp = relevant(seen.stamp, kind);
      if (!is_settled(stamp)) {
        return std::nullopt;
      }
      looks.push_back({path, kind, stamp});
    }
  }
  write_looks(m_files, std::move(looks), out);
  return out.bytes();
}

bool Journal::still_holds(std::string_view snapshot) const
{
  RecordReader in(snapshot);
  std::string name;
  Descriptor base;
  while (in.more()) {
    const std::string_view kind = in.text();
    name = in.text();
    bool is_same = false;
    if (kind == k_variable) {
      is_same = in.maybe() == m_variables->peek(name);
    } else if (kind == k_kernel_file) {
      is_same = in.text() == kernel_file_now(name);
    } else if (kind == k_base) {
      base = open_for_lookups(name);
      is_same = base && m_files.is_this_machines();
    } else {
      const FinalLink final_link = kind == k_entry ? FinalLink::kept : FinalLink::followed;
      const Stamp now =
          base ? stamp_below(base, name, final_link) : m_files.stamp(name, final_link);
      is_same = in.text() == relevant(now, kind).bytes();
    }
    if (!is_same) {
      return false;
    }
  }
  return in.ok();
}

} // namespace cuenv
