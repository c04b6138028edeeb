#pragma once

#include "cli/output.hpp"
#include "commands/fix.hpp"
#include "fix/undo/undo.hpp"

// What `fix` prints. `machine` is the name by which an administrator knows this one.

namespace cuenv {

// What is wrong, the steps, and what they will add, change, remove and break.
std::string render_plan(const PreviewedPlan& plan, const Style& style);
// What is left, what to forward to an administrator, and the verdict.
std::string render_outcome(const FixOutcome& outcome, const std::string& machine,
                           const Style& style);
Value fix_json(const FixOutcome& outcome, const std::string& machine);

std::string render_undo(const UndoPlan& plan, const Style& style);
std::string render_undone(const UndoPlan& plan, const Strings& kept);
Value undo_json(const UndoPlan& plan, const Strings& kept, bool is_done);

} // namespace cuenv
