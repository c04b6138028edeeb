#pragma once

#include "cli/finding_text.hpp"
#include "cli/layout.hpp"
#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "commands/check.hpp"
#include "host/host.hpp"

// The parts that several commands' reports share.

namespace cuenv {

constexpr int k_schema = 1;

LaunchRequest request_from(Host& host, const Options& options);
// The same for `check` and `fix`, which do not start the command.
LaunchRequest request_to_judge(Host& host, const Options& options);

// Whether `cuenv fix` has a step for one of the errors, or would look for one.
bool can_be_fixed(const Verdict& verdict);
// A line with the `cuenv fix` that judges what these options did. It leaves out the job's own
// arguments where they played no part, since one may be a token and the line may go to a log.
std::string fix_hint(const Options& options, const Target& target);

// `schema` and `ok`.
Value outcome_json(const Findings& findings);
// Those, with `profile`, `cuda` and `cudnn`.
Value report_json(const Evidence& evidence, const Findings& findings);
// Null if the imports were not tried, or cannot be here.
Value imported_json(const Evidence& evidence);
Value actions_json(std::span<const Action> actions);
Value findings_json(const Findings& findings);
Value installation_json(const Installation& installation);
Value framework_json(const Framework& framework);
// `driver` and `devices`.
void add_probe_json(Value& report, const ProbeReport& probe);

Value device_json(const Device& device);
// The profile and its toolchain.
std::vector<Strings> toolchain_rows(const Evidence& evidence);
Strings python_row(const Python& python);

} // namespace cuenv
