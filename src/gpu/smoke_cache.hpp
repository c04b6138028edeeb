#pragma once

#include "gpu/probe_run.hpp"
#include "host/host.hpp"
#include "util/record.hpp"

// A passed smoke test is kept for a while, and launches that start together share one probe.

namespace cuenv {

// The pass that a launch relied on. It says how to get such a pass for whichever devices a later
// launch sees, and what the probe has to say there for the verdict to be the same.
struct SmokeTicket {
  static SmokeTicket read(RecordReader& in, const Environment& inherited);
  void write(RecordWriter& out) const;

  std::string key; // all that the pass depends on but the devices; empty: it relied on none
  ProbeRequest request;
  int ttl_seconds = 0;
  std::string outcome;
};

// Whether the devices that are visible now have such a pass. Runs the probe unless one is on
// record.
bool is_honoured(Host& host, const SmokeTicket& ticket);

struct SmokeAnswer {
  ProbeReport report;
  SmokeTicket ticket; // set for a pass that was recorded
};

// `identity` holds what the answer depends on beyond the request. With a `ttl_seconds` of 0 the
// probe always runs, and its answer replaces the one on record.
SmokeAnswer probe_or_reuse(Host& host, const ProbeRequest& request, const std::string& identity,
                           int ttl_seconds);

} // namespace cuenv
