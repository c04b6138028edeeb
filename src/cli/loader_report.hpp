#pragma once

#include "cli/output.hpp"
#include "observe/evidence.hpp"

// How the loader arrives at its choices.

namespace cuenv {

// Each process's libraries below the files that ask for them, with the rule that chose each.
std::string render_tree(const Evidence& evidence, const Style& style);

// Each place where a library is sought. `name` may lack its version, or "lib" and ".so".
std::string render_why(const Evidence& evidence, const std::string& name, const Style& style);
Value why_json(const Evidence& evidence, const std::string& name);

} // namespace cuenv
