#pragma once

#include "catalog/cards.hpp"
#include "elf/loader.hpp"
#include "gpu/probe_run.hpp"
#include "util/value.hpp"

// A Machine that cuenv does not run on, from a description or from that machine's own report.

namespace cuenv {

// A blank one has a driver, and nothing else is known of it.
struct OtherMachine {
  // Each of the last three may be unknown.
  static OtherMachine described(std::string name, const std::optional<Card>& gpu,
                                const Version& driver, const Version& glibc);
  // From GPU, @DRIVER or GPU@DRIVER. Throws bad input.
  static OtherMachine parse(const std::string& text);
  // From what `cuenv doctor --json` printed there. Throws bad input that names `source`.
  static OtherMachine from_report(const Value& report, const std::string& source);

  Machine machine;
  std::optional<std::string> visible_devices;
  // What the probe said there, and the versions of the toolchain that it had.
  std::vector<ProbeResult> probe_results;
  std::string probed_cuda;
  std::string probed_cudnn;
};

// The first of them, with the others as its peers; nothing if there is none.
std::optional<Machine> with_peers(const std::vector<OtherMachine>& machines);

// What a report needs beyond `driver`, `devices` and `kernel_module` for `from_report` to read.
Value machine_json(const Machine& machine, const std::optional<std::string>& visible_devices,
                   const std::vector<ProbeResult>& probe_results);

// How the loader there differs from the one here. `host` has to outlive the result.
Elsewhere loader_on(Host& host, const OtherMachine& other);

// The machine as a job in `environment` finds it: a stub or a compatibility library that the job
// brings along takes the place of its driver.
Machine as_found_by_job(Host& host, const OtherMachine& other, const Environment& environment);

} // namespace cuenv
