#pragma once

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "host/host.hpp"
#include "launch/launch.hpp"

// The parts that several commands' reports share.

namespace cuenv {

constexpr int k_schema = 1;

LaunchRequest request_from(Host& host, const Options& options);

// `schema`, `ok`, `profile`, `cuda` and `cudnn`.
Value report_json(const Facts& facts, const Findings& findings);
Value findings_json(const Findings& findings);
Value installation_json(const Installation& installation);
Value frameworks_json(const Target& target);
// `driver` and `devices`.
void add_probe_json(Value& report, const ProbeReport& probe);

// The profile and its toolchain.
std::vector<Strings> toolchain_rows(const Facts& facts);
// "CUDA 11.8, cuDNN 8.6", "the CPU".
std::string built_for(const Framework& framework);

// A library of the target's closure.
struct Library {
  std::string name;
  std::string path; // real; empty if it is missing
  std::string needed_by;
  Via via = Via::none;
};

// In load order, each once.
std::vector<Library> libraries_of(const Facts& facts);
Value libraries_json(const std::vector<Library>& libraries);

} // namespace cuenv
