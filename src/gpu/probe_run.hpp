#pragma once

#include "gpu/machine.hpp"
#include "host/host.hpp"
#include "version/version.hpp"

#include <functional>

namespace cuenv {

// The outcome of one stage on one device.
struct ProbeResult {
  enum class End { answered, crashed, timed_out };

  bool has_answered() const { return end == End::answered; }
  bool tests_cudnn() const;
  bool tests_library() const; // cuBLAS or cuDNN

  std::string stage;
  int device = -1;
  bool ok = false;
  End end = End::answered;
  int code = 0;
  std::string call;
  std::string detail;
  int milliseconds = 0;
};

struct GpuUse {
  int index = 0;
  std::string name;
  int utilization = -1;             // per cent
  std::map<int, int64_t> processes; // PID to bytes, or -1
  bool lists_processes = true;
};

// What the probe said.
struct ProbeReport {
  static ProbeReport parse(const Strings& records);

  // Whether the probe's own kernel ran, or one of cuBLAS or cuDNN.
  bool has_computed() const;
  // That, and no stage failed, unless for a busy device or because compiling PTX is switched off.
  bool passed() const;

  std::string driver_path;
  Version ceiling; // the newest CUDA that the driver runs in full
  std::vector<Device> devices;
  std::vector<ProbeResult> results;
  Strings mapped;
  Strings nodes;
  std::vector<GpuUse> uses;
};

// Whether a failure only means that others hold the device or its memory.
bool is_busy(const ProbeResult& result);

// Whether a failure only means that the driver cannot compile PTX. Machine code may still run.
bool lacks_jit(const ProbeResult& result);

struct ProbeRequest {
  std::string cublas; // the names to open; empty: no such test
  std::string cudnn;
  Strings options;
  Environment environment;
  int timeout_seconds = 120; // for each stage
  std::function<void(const std::string& stage, const std::string& device)> on_stage;
};

// The probe's records. If it dies or hangs, a last record says so.
Strings run_probe(Host& host, const ProbeRequest& request);

// A file installed with cuenv, such as the probe. Throws if it is not there.
std::string helper_path(Host& host, std::string_view name);

} // namespace cuenv
