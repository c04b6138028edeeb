#pragma once

#include "gpu/probe_run.hpp"
#include "host/host.hpp"

// A passed smoke test is kept for a while, and launches that start together share one probe.

namespace cuenv {

// Names the pass that a launch relied on.
struct SmokeTicket {
  std::string path;   // empty: it relied on none
  int64_t serial = 0; // when the probe ended
  int ttl_seconds = 0;
};

// Whether the ticket's pass is still on record and may still be reused.
bool is_valid(const SmokeTicket& ticket);

struct SmokeAnswer {
  ProbeReport report;
  SmokeTicket ticket; // set for a pass that was recorded
};

// `identity` holds what the answer depends on beyond the request. With a `ttl_seconds` of 0 the
// probe always runs, and its answer replaces the one on record.
SmokeAnswer probe_or_reuse(Host& host, const ProbeRequest& request, const std::string& identity,
                           int ttl_seconds);

} // namespace cuenv
