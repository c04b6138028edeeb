#pragma once

#include "fix/finding.hpp"

// The reports that `doctor --json` gave on several nodes, set side by side.

namespace cuenv {

// The names of the traits by which nodes are compared.
const Strings& trait_names();

// Nodes that agree in every trait.
struct Group {
  Strings hosts;
  Strings traits;      // "-" for none
  const Value* report; // of its first node
};

// The largest group goes first, so that the odd ones stand out after it.
std::vector<Group> group_nodes(const std::vector<Value>& reports);
// The errors and warnings of each group, with its nodes' names in front.
Findings findings_of(const std::vector<Group>& groups);

} // namespace cuenv
