#pragma once

#include "host/host.hpp"
#include "util/value.hpp"

// srun and mpirun merge their tasks' output line by line, which would shuffle the reports of
// several nodes together. So under them each line ends in blanks that spell the task's rank. JSON
// readers ignore those, and `doctor --compare` sorts the lines out by them.

namespace cuenv {

// `json`, marked if this process is one task of several.
std::string mark_with_rank(Host& host, const std::string& json);

// The reports in `text`. Throws, naming `source`, if it holds anything else.
std::vector<Value> read_node_reports(std::string_view text, const std::string& source);

} // namespace cuenv
