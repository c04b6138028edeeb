#include "gpu/smoke_cache.hpp"

#include "gpu/this_machine.hpp"
#include "host/cache_file.hpp"
#include "host/host.hpp"
#include "util/error.hpp"
#include "util/record.hpp"
#include "util/write.hpp"

#include <ctime>

namespace cuenv {
namespace {

constexpr int64_t k_second = 1'000'000'000;

int64_t clock_ns(clockid_t clock)
{
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * k_second + now.tv_nsec;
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
  stamp.modified_ns = 0;
  return std::string(stamp.bytes())
         + (stamp.is_file() || access(path.c_str(), R_OK | W_OK) == 0 ? "+" : "-");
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

  bool is_reusable(int ttl_seconds) const
  {
    const int64_t age = clock_ns(CLOCK_BOOTTIME) - ended;
    if (!is_pass || age < 0 || age >= ttl_seconds * k_second
        || time_asleep() - asleep > k_second / 2) {
      return false;
    }
    for (size_t index = 0; index < files.size(); ++index) {
      if (state_of(files[index]) != states[index]) {
        return false;
      }
    }
    return true;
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
  for (const std::string& path : stored.files) {
    stored.states.push_back(state_of(path));
  }
  return stored;
}

std::string record_path(Host& host, const ProbeRequest& request, const std::string& identity)
{
  RecordWriter key;
  key.text(boot_identity(host)).text(identity).number(geteuid());
  key.text(request.cublas).text(request.cudnn);
  key.text(host.journal().target(helper_path(host, "cuenv-probe")).bytes());
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES",
                           "CUDA_DISABLE_PTX_JIT", "CUDA_FORCE_PTX_JIT", "CUDA_MPS_PIPE_DIRECTORY",
                           "LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT"}) {
    key.maybe(request.environment.get(name));
  }
  return cache_file_path(host, "smoke", key.bytes());
}

Descriptor wait_for_turn(const std::string& path)
{
  try {
    return path.empty() ? Descriptor() : lock_file(path + ".lock");
  } catch (const Error&) {
    return {}; // without a cache each launch probes for itself
  }
}

} // namespace

bool is_valid(const SmokeTicket& ticket)
{
  if (ticket.path.empty()) {
    return true;
  }
  const std::optional<Stored> stored = Stored::read(ticket.path);
  return stored && stored->ended == ticket.serial && stored->is_reusable(ticket.ttl_seconds);
}

SmokeAnswer probe_or_reuse(Host& host, const ProbeRequest& request, const std::string& identity,
                           int ttl_seconds)
{
  const int64_t asked = clock_ns(CLOCK_BOOTTIME);
  const std::string path = record_path(host, request, identity);
  std::optional<Stored> stored = Stored::read(path);
  if (!stored || !stored->is_reusable(ttl_seconds)) {
    const Descriptor turn = ttl_seconds > 0 ? wait_for_turn(path) : Descriptor();
    stored = Stored::read(path);
    // A probe that ended while this launch waited is as good as its own, even one that failed.
    const bool is_shared = ttl_seconds > 0 && stored && stored->ended > asked
                           && stored->ended <= clock_ns(CLOCK_BOOTTIME);
    if (!stored || !(is_shared || stored->is_reusable(ttl_seconds))) {
      stored = probe_now(host, request);
      stored->write(path);
    }
  }
  return {ProbeReport::parse(stored->records),
          stored->is_pass ? SmokeTicket{path, stored->ended, ttl_seconds} : SmokeTicket()};
}

} // namespace cuenv
