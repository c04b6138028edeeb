#pragma once

#include "plan/driver_variables.hpp"
#include "plan/intent.hpp"
#include "toolchain/selection.hpp"
#include "toolchain/view.hpp"

namespace cuenv {

// All that is needed to start the command.
struct Plan {
  Intent intent;
  Selection selection;
  std::optional<View> view;
  Environment environment;     // what the command is started with
  Environment job_environment; // what the program that does the work sees, after env and its kin
  DriverVariables driver_variables; // what scripts add to that
  uint64_t static_tls = 0;          // what is reserved for the guard's sake
};

// The third stage: builds the view, unless it is there, and works out the variables.
Plan prepare(Host& host, Intent intent, Selection selection);

} // namespace cuenv
