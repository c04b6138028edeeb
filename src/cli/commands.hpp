#pragma once

#include "cli/options.hpp"

#include <variant>

// The commands and their options, as data that the parser and the help both read.

namespace cuenv {

// An option, or a word that is known by its place.
struct Parameter {
  bool is_option() const { return name.starts_with('-'); }
  bool takes_value() const { return !std::holds_alternative<bool*>(target); }

  std::string name;  // "--gpu", "PROFILE"
  std::string label; // what its value is called in the help
  std::string help;
  std::variant<bool*, std::string*, Strings*> target; // a member of the Options
  Strings choices;                                    // empty if any value will do
  bool is_required = false;
  bool takes_several = false; // values at once
};

// Collects the parameters of one command.
class Definition {
public:
  Parameter& flag(const char* name, bool& value, const char* help);
  Parameter& text(const char* name, std::string& value, const char* label, const char* help);
  Parameter& choice(const char* name, std::string& value, const Strings& choices, const char* help);

  // Those that several commands have.
  void profile(Options& options);
  void machines(Options& options);
  void json(Options& options);
  void launch(Options& options);

  std::vector<Parameter> parameters;
};

// Whether a command of the user's follows the options.
enum class Tail { none, optional, required };

struct Subcommand {
  std::string_view name;
  std::string_view group; // its heading in the overview
  std::string_view summary;
  std::string_view examples; // a line each: the command, " # " and what it does
  int (*run)(Host&, const Options&);
  void (*define)(Definition&, Options&);
  Tail tail = Tail::none;
};

// In the order of the overview.
std::span<const Subcommand> subcommands();

} // namespace cuenv
