#pragma once

#include "util/text.hpp"

namespace cuenv {

// Python's own command line.
struct Invocation {
  static Invocation parse(const Strings& arguments);

  bool ignores_environment = false; // -E
  bool skips_user_site = false;     // -s
  bool skips_site = false;          // -S
  bool skips_first_entry = false;   // -P
  bool only_informs = false;        // -V or -h, after which Python runs nothing
  std::string script;
  std::string module;
  std::string code;
  Strings rest; // the arguments of the script, module or code
};

} // namespace cuenv
