#include "gpu/smoke_cache.hpp"

#include "gpu/ptx_jit.hpp"
#include "gpu/this_machine.hpp"
#include "host/cache_file.hpp"
#include "util/error.hpp"
#include "util/file_lock.hpp"

#include <cstring>
#include <ctime>

namespace cuenv {
namespace {

constexpr int64_t k_second_in_nanoseconds = 1'000'000'000;
constexpr std::chrono::seconds k_longest_wait_for_probe(30); // for another launch's probe
constexpr size_t k_most_files = 4096;                        // each answer has a lock beside it

int64_t clock_ns(clockid_t clock)
{
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * k_second_in_nanoseconds + now.tv_nsec;
}

// Only the boot clock goes on while the machine sleeps.
int64_t time_asleep()
{
  return clock_ns(CLOCK_BOOTTIME) - clock_ns(CLOCK_MONOTONIC);
}

// Changes when a library or a device file is replaced, or the device is taken away from us.
std::string state_of(const std::string& path)
{
  Stamp stamp = stamp_now(path);
  if (stamp.is_file()) {
    return std::string(stamp.bytes());
  }
  stamp.modified_ns = 0;
  return std::string(stamp.bytes()) + (access(path.c_str(), R_OK | W_OK) == 0 ? "+" : "-");
}

// The command has many of the probe's libraries, and those need no second look.
bool is_unchanged(Host& host, const std::string& path, const std::string& state)
{
  Stamp stamp;
  if (state.size() == sizeof(stamp)) {
    std::memcpy(&stamp, state.data(), sizeof(stamp));
  }
  return (stamp.is_file() && host.journal().has_just_seen(stamp)) || state_of(path) == state;
}

struct Stored {
  static std::optional<Stored> read(const std::string& path)
  {
    const std::string content = read_cache_file(path).value_or("");
    RecordReader in(content);
    Stored stored;
    stored.ended = in.number();
    stored.asleep = in.number();
    stored.is_pass = in.number() != 0;
    stored.files = in.list();
    stored.states = in.list();
    stored.records = in.list();
    return in.ok() && stored.files.size() == stored.states.size() ? std::optional(stored)
                                                                  : std::nullopt;
  }

  void write(const std::string& path) const
  {
    RecordWriter out;
    out.number(ended).number(asleep).number(is_pass ? 1 : 0).list(files).list(states).list(records);
    write_cache_file(path, out.bytes());
  }

  bool is_reusable(Host& host, int ttl_seconds) const
  {
    const int64_t age = clock_ns(CLOCK_BOOTTIME) - ended;
    if (!is_pass || age < 0 || age >= ttl_seconds * k_second_in_nanoseconds
        || time_asleep() - asleep > k_second_in_nanoseconds / 2) {
      return false;
    }
    return std::ranges::equal(files, states,
                              [&](const std::string& file, const std::string& state) {
                                return is_unchanged(host, file, state);
                              });
  }

  int64_t ended = 0;
  int64_t asleep = 0;
  bool is_pass = false;
  Strings files;
  Strings states;
  Strings records;
};

Stored probe_now(Host& host, const ProbeRequest& request)
{
  Stored stored{.records = run_probe(host, request)};
  const ProbeReport report = ProbeReport::parse(stored.records);
  stored.ended = clock_ns(CLOCK_BOOTTIME);
  stored.asleep = time_asleep();
  stored.is_pass = report.passed();
  stored.files = report.nodes;
  append(stored.files, report.mapped);
  stored.states = mapped(stored.files, state_of);
  return stored;
}

// The visible devices are no part of it.
std::string key_of(Host& host, const ProbeRequest& request, const std::string& identity)
{
  RecordWriter key;
  key.text(boot_identity(host)).text(identity).number(geteuid());
  key.text(request.cublas).text(request.cudnn);
  key.text(host.journal().target(helper_path(host, "cuenv-probe")).bytes());
  Strings variables{"CUDA_DEVICE_ORDER",
                    "NVIDIA_VISIBLE_DEVICES",
                    "CUDA_MPS_PIPE_DIRECTORY",
                    "LD_LIBRARY_PATH",
                    "LD_PRELOAD",
                    "LD_AUDIT"};
  append(variables, PtxJit::variables());
  for (const std::string& name : variables) {
    key.maybe(request.environment.get(name));
  }
  return digest(key.bytes());
}

Descriptor wait_for_turn(const std::string& path)
{
  try {
    return path.empty() ? Descriptor() : lock_file(path + ".lock", k_longest_wait_for_probe);
  } catch (const Error&) {
    return {}; // without a cache each launch probes for itself
  }
}

// The answers that this process has had, so that it never waits for a failure twice.
using Answered = std::map<std::string, Stored>;

Stored answer_for(Host& host, const std::string& key, const ProbeRequest& request, int ttl_seconds)
{
  const int64_t asked = clock_ns(CLOCK_BOOTTIME);
  const std::string whole_key =
      RecordWriter().text(key).maybe(request.environment.peek(k_visible_devices)).bytes();
  Answered& answered = host.memo<Answered>();
  if (const auto found = answered.find(whole_key); found != answered.end() && ttl_seconds > 0) {
    return found->second;
  }
  const std::string path = cache_file_path(host, "smoke", whole_key);
  std::optional<Stored> stored = Stored::read(path);
  if (stored && stored->is_reusable(host, ttl_seconds)) {
    return std::move(*stored);
  }
  const Descriptor turn = ttl_seconds > 0 ? wait_for_turn(path) : Descriptor();
  stored = Stored::read(path);
  // A probe that failed while this launch waited is as good as its own.
  const bool is_shared_failure = ttl_seconds > 0 && stored && !stored->is_pass
                                 && stored->ended > asked
                                 && stored->ended <= clock_ns(CLOCK_BOOTTIME);
  if (!stored || !(is_shared_failure || stored->is_reusable(host, ttl_seconds))) {
    stored = probe_now(host, request);
    stored->write(path);
    if (!path.empty()) {
      keep_newest_cache_files(dir_name(path), k_most_files);
    }
  }
  return answered[whole_key] = std::move(*stored);
}

// All of a report that the rules go by.
std::string outcome_of(const ProbeReport& report)
{
  RecordWriter outcome;
  outcome.text(report.driver_path).text(report.ceiling.text());
  for (const Device& device : report.devices) {
    outcome.number(device.index).text(device.name).number(device.capability);
  }
  for (const ProbeResult& result : report.results) {
    outcome.text(result.stage).number(result.device).number(result.code);
  }
  return outcome.bytes();
}

} // namespace

SmokeTicket SmokeTicket::read(RecordReader& in, const Environment& inherited)
{
  SmokeTicket ticket{.key = std::string(in.text())};
  ticket.outcome = in.text();
  ticket.ttl_seconds = static_cast<int>(in.number());
  ProbeRequest& request = ticket.request;
  request.cublas = in.text();
  request.cudnn = in.text();
  request.timeout_seconds = static_cast<int>(in.number());
  request.environment = in.number() == 0 ? inherited : Environment();
  request.environment.apply(decode_changes(in.text()));
  return ticket;
}

void SmokeTicket::write(RecordWriter& out) const
{
  out.text(key).text(outcome).number(ttl_seconds);
  out.text(request.cublas).text(request.cudnn).number(request.timeout_seconds);
  out.number(request.environment.was_cleared() ? 1 : 0);
  out.text(encode_changes(request.environment.changes()));
}

bool is_honoured(Host& host, const SmokeTicket& ticket)
{
  if (ticket.key.empty()) {
    return true;
  }
  const Stored stored = answer_for(host, ticket.key, ticket.request, ticket.ttl_seconds);
  return stored.is_pass && outcome_of(ProbeReport::parse(stored.records)) == ticket.outcome;
}

SmokeAnswer probe_or_reuse(Host& host, const ProbeRequest& request, const std::string& identity,
                           int ttl_seconds)
{
  const std::string key = key_of(host, request, identity);
  const Stored stored = answer_for(host, key, request, ttl_seconds);
  SmokeAnswer answer{ProbeReport::parse(stored.records)};
  if (stored.is_pass) {
    answer.ticket = {key, request, ttl_seconds, outcome_of(answer.report)};
  }
  return answer;
}

} // namespace cuenv
