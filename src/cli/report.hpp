#pragma once

#include "cli/finding_text.hpp"
#include "cli/layout.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "commands/check.hpp"
#include "commands/prediction.hpp"
#include "host/host.hpp"

// The parts that several commands' reports share.

namespace cuenv {

constexpr int k_schema = 1;

// The words that give --gpu, --isolation and --project again.
Strings launch_options_of(const Options& options);
LaunchRequest request_from(Host& host, const Options& options);

// Whether `cuenv fix` has a step for one of the errors.
bool can_be_fixed(const Verdict& verdict);
// A line with the `cuenv fix` that judges what these options did. It leaves out the job's own
// arguments where they played no part, since one may be a token and the line may go to a log.
std::string fix_hint(const Options& options, const Target& target);

// `schema`, `ok`, `profile`, `cuda` and `cudnn`.
Value report_json(const Evidence& evidence, const Findings& findings);
Value actions_json(std::span<const Action> actions);
Value findings_json(const Findings& findings);
Value installation_json(const Installation& installation);
Value frameworks_json(std::span<const Framework> frameworks);
// `driver` and `devices`.
void add_probe_json(Value& report, const ProbeReport& probe);

Value devices_json(const std::vector<Device>& devices);
// The profile and its toolchain.
std::vector<Strings> toolchain_rows(const Evidence& evidence);
Strings python_row(const Python& python);

Value libraries_json(const std::vector<Library>& libraries);

} // namespace cuenv
