#include "host/journal.hpp"

#include "util/record.hpp"

#include <chrono>

namespace cuenv {
namespace {

// The kinds of record in a snapshot.
constexpr std::string_view k_variable = "v";
constexpr std::string_view k_kernel_file = "k";
constexpr std::string_view k_files = "f";

} // namespace

Journal::Journal(FileSystem files, std::shared_ptr<const Variables> variables)
    : m_files(std::move(files)),
      m_variables(std::move(variables)),
      m_started_ns(
          std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count())
{
}

const Stamp& Journal::look(const std::string& path, FinalLink final_link, Interest interest)
{
  Answers& answers = final_link == FinalLink::followed ? m_targets : m_entries;
  const auto [at, is_new] = answers.try_emplace(path);
  Seen& seen = at->second;
  if (is_new) {
    seen.stamp = m_files.stamp(path, final_link);
  }
  seen.interest = std::max(seen.interest, interest);
  return seen.stamp;
}

const Stamp& Journal::identity(const std::string& path, FinalLink final_link)
{
  return look(path, final_link, Interest::identity);
}

const Stamp& Journal::target(const std::string& path)
{
  return look(path, FinalLink::followed, Interest::stamp);
}

const Stamp& Journal::contents(const std::string& path)
{
  return look(path, FinalLink::followed, Interest::listing);
}

const Stamp& Journal::entry(const std::string& path)
{
  return look(path, FinalLink::kept, Interest::stamp);
}

const std::string& Journal::kernel_file(const std::string& path)
{
  const auto [at, is_new] = m_kernel_files.try_emplace(path);
  if (is_new) {
    at->second = read_kernel_file(path);
  }
  return at->second;
}

Strings Journal::listed_directories() const
{
  Strings directories;
  for (const auto& [path, seen] : m_targets) {
    if (seen.interest == Interest::listing) {
      directories.push_back(path);
    }
  }
  std::ranges::sort(directories);
  return directories;
}

Strings Journal::asked_variables() const
{
  return mapped(m_variables->asked(), &Variables::Values::value_type::first);
}

std::optional<std::string> Journal::snapshot() const
{
  std::vector<Look> looks;
  looks.reserve(m_targets.size() + m_entries.size());
  for (const auto& [path, seen] : m_targets) {
    looks.push_back({path, FinalLink::followed, seen.interest, seen.stamp});
  }
  for (const auto& [path, seen] : m_entries) {
    looks.push_back({path, FinalLink::kept, seen.interest, seen.stamp});
  }
  const std::optional<std::string> checks =
      m_files.is_this_machines() ? checks_for(looks, m_started_ns) : std::nullopt;
  if (!checks) {
    return std::nullopt;
  }
  RecordWriter out;
  for (const auto& [name, value] : m_variables->asked()) {
    out.text(k_variable).text(name).maybe(value);
  }
  for (const auto& [path, content] : m_kernel_files) {
    out.text(k_kernel_file).text(path).text(content);
  }
  return out.text(k_files).text(*checks).bytes();
}

bool Journal::still_holds(std::string_view snapshot)
{
  m_checked_entries.clear();
  RecordReader in(snapshot);
  bool holds = m_files.is_this_machines();
  while (holds && in.more()) {
    const std::string_view kind = in.text();
    const std::string_view subject = in.text();
    if (kind == k_variable) {
      holds = in.maybe() == m_variables->peek(subject);
    } else if (kind == k_kernel_file) {
      holds = in.text() == kernel_file(std::string(subject));
    } else {
      std::optional<std::vector<Stamp>> seen = run_checks(subject);
      holds = seen.has_value();
      m_checked_entries = std::move(seen).value_or(std::vector<Stamp>());
    }
  }
  return holds && in.ok();
}

bool Journal::has_just_seen(const Stamp& stamp) const
{
  return std::ranges::find(m_checked_entries, stamp) != m_checked_entries.end();
}

} // namespace cuenv
