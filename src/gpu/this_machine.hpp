#pragma once

#include "elf/loader.hpp"
#include "gpu/machine.hpp"
#include "gpu/probe_run.hpp"
#include "host/host.hpp"

// Finding out the Machine that cuenv runs on.

namespace cuenv {

// What a dlopen of the driver would find in `environment`, by the host's own loader.
Driver look_for_driver(Host& host, const Environment& environment,
                       const std::optional<Elsewhere>& elsewhere = std::nullopt);
// Whether there is a driver, and no libcuda.so for a linker's -lcuda to find.
bool lacks_link_name(Host& host, const Driver& driver, const Environment& environment);

// All that files show of the machine, but for its driver. That can explain a failure; only the
// probe can tell whether there is one.
Machine read_machine(Host& host);
// `machine` with what the probe has said, and with what may explain its failure.
Machine with_probe(Host& host, Machine machine, const ProbeReport& report);

// Whether a libcuda is the toolkit's link-time stub.
bool is_stub_driver(Host& host, const std::string& real_path);
// Differs between machines and between boots.
std::string boot_identity(Host& host);

} // namespace cuenv
