#pragma once

#include "plan/plan.hpp"

namespace cuenv {

// Leads build systems to the plan's view, and away from other toolkits.
void set_build_variables(Host& host, Plan& plan);

} // namespace cuenv
