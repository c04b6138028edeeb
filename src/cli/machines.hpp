#pragma once

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "commands/check.hpp"

// `--for`: the machines that its arguments name, and the report with a row for each.

namespace cuenv {

// Throws bad input for an argument that names none.
std::vector<OtherMachine> machines_from(Host& host, const Options& options);

// The findings on all the machines, each once. Where one is not on all, its message names those
// that it is on.
Findings findings_on_all(const std::vector<Verdict>& verdicts);

std::string render_machines(const std::vector<Verdict>& verdicts, const Style& style);
Value verdict_json(const Verdict& verdict);

} // namespace cuenv
