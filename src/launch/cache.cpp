#include "launch/cache.hpp"

#include "gpu/this_machine.hpp"
#include "host/cache_file.hpp"
#include "host/directories.hpp"
#include "job/wrappers.hpp"
#include "util/error.hpp"
#include "util/file_lock.hpp"
#include "util/record.hpp"

#include <unistd.h>

namespace cuenv {
namespace {

constexpr size_t k_longest_prefix = 8;
constexpr std::chrono::seconds k_longest_wait(30);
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
  // One answer serves the ranks of all devices. Its ticket sees to what tells them apart.
  const std::optional<std::string> devices = m_host.environment().peek(k_visible_devices);
  context.maybe(hides_every_device(devices) ? devices : std::nullopt);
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
  std::optional<Answer> answer =
      decode(m_host, read_cache_file(slot_for(m_host, key)).value_or(""), key);
  return answer && is_honoured(m_host, answer->ticket) ? std::move(answer) : std::nullopt;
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
  answer.changes = decode_changes(in.text());
  answer.ticket = SmokeTicket::read(in, host.environment());
  return in.ok() ? std::optional(std::move(answer)) : std::nullopt;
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

Descriptor LaunchCache::take_turn() const
{
  try {
    // The temporary files are the node's own, and have locks where a shared home may not.
    const std::string directory = private_directory(m_host, "cuenv");
    claim_private_directory(directory);
    const std::string path = directory + "/turns/" + digest(key_for(1)).substr(0, k_slot_digits);
    Descriptor turn = lock_file(path, {});
    if (!turn) {
      lock_file(path, k_longest_wait);
    }
    return turn;
  } catch (const Error&) {
    return {}; // each launch verifies for itself
  }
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
  answer.ticket.write(out.text(encode_changes(answer.changes)));
  write_cache_file(slot_for(m_host, key), out.bytes());
}

} // namespace cuenv
