#pragma once

#include "util/text.hpp"

// Programs that start the command in their arguments. catalog/launchers.toml explains the members.

namespace cuenv {

struct Launcher {
  enum class Place { here, nodes, container };
  enum class Strategy { none, env, uv, conda, cuenv };

  Strings names;
  Strings subcommands;
  Strings valued;
  Strings paired;
  Strings flags;
  size_t operands = 0;
  Strings markers;
  std::string separator;
  Strings directory_options;
  Strings variable_options;
  Strings variable_list_options;
  Strings unmodelled_options;
  Strings inline_options;
  bool takes_script = false;
  std::string directive;
  bool searches_working_directory = false;
  Place place = Place::here;
  bool only_allocates = false;
  bool hides_command = false;
  Strings hiding_options;
  Strings nodes_options;
  Strings nodes_variables;
  Strings container_options;
  Strategy strategy = Strategy::none;
};

const std::vector<Launcher>& launchers();
// Null for any other program.
const Launcher* launcher_named(std::string_view name);

} // namespace cuenv
