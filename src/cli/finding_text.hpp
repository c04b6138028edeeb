#pragma once

#include "cli/output.hpp"
#include "fix/finding.hpp"

// Findings as a person reads them.

namespace cuenv {

// The cause in one line, the evidence below it with short paths, and then the fix.
std::string render_finding(const Finding& finding, const Style& style, std::string_view prefix);
// Those of at least the severity `least`.
std::string render_findings(const Findings& findings, const Style& style,
                            Severity least = Severity::note, std::string_view prefix = "");
// The errors and warnings, with one line for all the faults in packages that are not reached.
std::string render_for_launch(Findings findings, const Style& style);
// "ok", "ok, with 1 warning", "not ok: 2 errors".
std::string render_verdict(const Findings& findings, const Style& style);
int status_of(const Findings& findings);

} // namespace cuenv
