#pragma once

#include "commands/check.hpp"
#include "host/process.hpp"

namespace cuenv {

// One request for a CUDA library, as the real loader answered it.
struct TracedLoad {
  std::string name;
  std::string requester;
  std::string path;    // real; empty if it failed
  std::string failure; // "not found"
};

struct TracedProcess {
  int64_t pid = 0;
  std::string program;
  std::vector<TracedLoad> loads;
};

struct Trace {
  Exit exit;
  std::vector<TracedProcess> processes; // those that asked for any
};

// What is broken is often the very thing to trace, so only the lack of a toolchain stops it.
bool can_be_traced(const Verdict& verdict);
// Runs the checked command as a child, with the guard recording.
Trace run_traced(Host& host, const Verdict& verdict, const Strings& command);

} // namespace cuenv
