#pragma once

#include "finding/fault.hpp"
#include "fix/fix.hpp"

namespace cuenv {

// What the user is shown: a fault with its fix, and the other faults of its cause.
struct Finding : Fault {
  // The message, and a line for each of the first few symptoms.
  std::string text() const;

  Fix fix;         // without actions only in a note
  Faults symptoms; // further signs of its cause
};

using Findings = std::vector<Finding>;

// Worst first, otherwise in the order found, and each message once.
void sort_findings(Findings& findings);
// One finding for each cause, with the others as its symptoms and the weight of the worst. Sorted.
Findings merge_by_cause(Findings findings);

} // namespace cuenv
