#pragma once

#include "version/requirement.hpp"

// Several requirements on one distribution, taken together.

namespace cuenv {

using Limits = std::vector<Requirement>;

bool all_admit(const Limits& limits, std::string_view version);
bool can_all_be_met(const Limits& limits);
// Their clauses, less those that the others imply: ">=13.5,<14".
std::string joint_clauses(const Limits& limits);

} // namespace cuenv
