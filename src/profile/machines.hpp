#pragma once

#include "catalog/cards.hpp"
#include "util/value.hpp"
#include "version/version.hpp"

namespace cuenv {

// A machine that a project's jobs run on. Of the last three, any may be unknown.
struct ProjectMachine {
  std::string name;
  std::optional<Card> gpu;
  Version driver;
  Version glibc;
};

// Adds those of a file's [machines]. Its keys override an earlier file's. Throws for the first bad
// one, naming the line.
void read_machines(const std::string& file, const Value& table,
                   std::vector<ProjectMachine>& machines);

} // namespace cuenv
