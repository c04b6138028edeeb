#include "launch/cache.hpp"

#include "gpu/this_machine.hpp"
#include "host/cache_file.hpp"
#include "host/host.hpp"
#include "target/wrappers.hpp"
#include "util/record.hpp"

#include <unistd.h>

namespace cuenv {
namespace {

constexpr size_t k_longest_prefix = 8;
constexpr size_t k_slot_digits = 3; // so the cache never holds more than 4096 answers

std::string slot_for(Host& host, const std::string& key)
{
  const std::string path = cache_file_path(host, "launches", key);
  return path.substr(0, path.rfind('/') + 1 + k_slot_digits);
}

} // namespace

LaunchCache::LaunchCache(Host& host, const Strings& options, const Strings& command)
    : m_host(host), m_command(command)
{
  RecordWriter context;
  context.text(stamp_now("/proc/self/exe").bytes()).text(boot_identity(m_host)).number(geteuid());
  context.number(!command.empty() && holds_python_call({command.begin() + 1, command.end()}) ? 1
                                                                                             : 0);
  m_context = context.text(m_host.working_directory()).list(options).bytes();
}

std::string LaunchCache::key_for(std::optional<size_t> count) const
{
  RecordWriter key;
  key.text(m_context).number(count ? 0 : 1);
  for (size_t index = 0; index < count.value_or(m_command.size()); ++index) {
    key.text(m_command[index]);
  }
  return key.bytes();
}

std::optional<Answer> LaunchCache::read(const std::string& key) const
{
  return decode(m_host, read_cache_file(slot_for(m_host, key)).value_or(""), key);
}

std::optional<Answer> LaunchCache::decode(Host& host, std::string_view content,
                                          std::string_view key)
{
  RecordReader in(content);
  if (in.text() != key || !host.journal().still_holds(in.text())) {
    return std::nullopt;
  }
  Answer answer;
  answer.status = static_cast<int>(in.number());
  answer.text = in.text();
  answer.program = in.text();
  answer.ticket.path = in.text();
  answer.ticket.serial = in.number();
  answer.ticket.ttl_seconds = static_cast<int>(in.number());
  while (in.more()) {
    const std::string name(in.text());
    answer.changes[name] = in.maybe();
  }
  return in.ok() && is_valid(answer.ticket) ? std::optional(std::move(answer)) : std::nullopt;
}

std::optional<Answer> LaunchCache::find() const
{
  for (size_t count = 1; count < m_command.size() && count <= k_longest_prefix; ++count) {
    if (std::optional<Answer> answer = read(key_for(count))) {
      return answer;
    }
  }
  return read(key_for(std::nullopt));
}

void LaunchCache::keep(const Answer& answer, size_t unread_words) const
{
  const std::optional<std::string> seen = m_host.journal().snapshot();
  if (!seen) {
    return;
  }
  const size_t count = m_command.size() - unread_words;
  const bool is_whole = unread_words == 0 || count > k_longest_prefix;
  const std::string key = is_whole ? key_for(std::nullopt) : key_for(count);
  RecordWriter out;
  out.text(key).text(*seen).number(answer.status).text(answer.text).text(answer.program);
  out.text(answer.ticket.path).number(answer.ticket.serial).number(answer.ticket.ttl_seconds);
  for (const auto& [name, value] : answer.changes) {
    out.text(name).maybe(value);
  }
  write_cache_file(slot_for(m_host, key), out.bytes());
}

} // namespace cuenv
