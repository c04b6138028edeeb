#include "shell/shell.hpp"

#include "shell/diff.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Plain POSIX, which zsh reads too.
std::string assign_in_bash(const std::string& name, const std::string& value)
{
  return sformat("export {}={};\n", name, shell_word(value));
}

std::string fish_word(std::string_view text)
{
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

// fish splits a variable whose name ends in PATH at its colons, and joins it again on export.
std::string assign_in_fish(const std::string& name, const std::string& value)
{
  return sformat("set -gx {} {};\n", name, fish_word(value));
}

// A backslash outside the quotes means the same whatever backslash_quote is set to.
std::string tcsh_word(std::string_view text)
{
  std::string quoted = "'";
  for (const char c : text) {
    quoted += c == '\'' || c == '!' || c == '\\' ? sformat("'\\{}'", c) : std::string(1, c);
  }
  return quoted + "'";
}

// For eval "`cuenv …`", which joins the lines, so each command ends in a semicolon.
std::string assign_in_tcsh(const std::string& name, const std::string& value)
{
  if (has(value, "\n")) {
    throw failure(sformat("tcsh cannot be given the value of {}: it has a line break", name),
                  "take it out of the profile's env, or start the command with `cuenv run`");
  }
  return sformat("setenv {} {};\n", name, tcsh_word(value));
}

// There is no standard, so this keeps to what the readers in IDEs and python-dotenv agree on.
std::string assign_in_dotenv(const std::string& name, const std::string& value)
{
  if (value.find_first_of("'\\\r\n") != std::string::npos || has(value, "${")) {
    throw failure(sformat("a dotenv file cannot hold the value of {}: it has a single quote, a "
                          "backslash, a line break or ${{",
                          name),
                  "use another --format, or start the program through `cuenv ide python`");
  }
  return sformat("{}={}\n", name, is_word(value, "/:=._-,+@") ? value : "'" + value + "'");
}

std::string lua_string(std::string_view text)
{
  return "\"" + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + "\"";
}

std::string tcl_word(std::string_view text)
{
  std::string word = "\"";
  for (const char c : text) {
    word += std::string_view("\\\"$[]{}").find(c) == std::string_view::npos ? "" : "\\";
    word += c;
  }
  return word + "\"";
}

// What `module` prints is evaluated by the shell, and its versions quote these differently.
void refuse_line_breaks(const std::string& name, const std::string& value)
{
  if (value.find_first_of("\r\n") != std::string::npos) {
    throw failure(sformat("a modulefile cannot hold the value of {}: it has a line break", name),
                  "take it out of the profile's env, or use another --format");
  }
}

// A modulefile is loaded into other people's environments, so it adds to their lists. The first
// entry of a path wins, and the last of several flags.
std::string assign_in_lmod(const std::string& name, const std::string& value)
{
  refuse_line_breaks(name, value);
  const std::string_view separator = separator_of(name);
  if (separator == ":") {
    return sformat("prepend_path(\"{}\", {})\n", name, lua_string(value));
  }
  if (separator == " ") {
    return sformat("append_path(\"{}\", {}, \" \")\n", name, lua_string(value));
  }
  return sformat("pushenv(\"{}\", {})\n", name, lua_string(value));
}

// The same for Environment Modules.
std::string assign_in_tcl(const std::string& name, const std::string& value)
{
  refuse_line_breaks(name, value);
  const std::string_view separator = separator_of(name);
  if (separator == ":") {
    return sformat("prepend-path {} {}\n", name, tcl_word(value));
  }
  if (separator == " ") {
    return sformat("append-path --delim \" \" {} {}\n", name, tcl_word(value));
  }
  return sformat("$assign {} {}\n", name, tcl_word(value));
}

constexpr std::string_view k_tcl_heading =
    "#%Module1.0\n"
    "# Before Environment Modules 5.1, unloading does not bring an earlier value back.\n"
    "set assign [expr {[llength [info commands pushenv]] ? \"pushenv\" : \"setenv\"}]\n";

struct Dialect {
  std::string_view name;
  std::string (*assignment)(const std::string& name, const std::string& value);
  std::string_view removal; // with {} for the variable
  std::string (*word)(std::string_view text);
  std::string_view heading; // what a script has to start with
};

constexpr Dialect k_dialects[] = {
    {"bash", assign_in_bash, "unset {};\n", shell_word},
    {"fish", assign_in_fish, "set -e -g {}; or true;\n", fish_word},
    {"tcsh", assign_in_tcsh, "unsetenv {};\n", tcsh_word},
    {"dotenv", assign_in_dotenv, "# dotenv cannot unset a variable\n{}=\n", shell_word},
    {"lmod", assign_in_lmod, "unsetenv(\"{}\")\n", lua_string},
    {"tcl", assign_in_tcl, "unsetenv {}\n", tcl_word, k_tcl_heading},
};

const Dialect& dialect_named(std::string_view name)
{
  const Dialect* found = find_by(k_dialects, &Dialect::name, name);
  return found ? *found : k_dialects[0];
}

} // namespace

const Strings& shell_names()
{
  static const Strings names{"bash", "zsh", "fish", "tcsh"};
  return names;
}

std::string script_in(std::string_view language, const Environment::Changes& changes)
{
  const Dialect& dialect = dialect_named(language);
  std::string text(dialect.heading);
  for (const auto& [name, value] : changes) {
    text += value ? dialect.assignment(name, *value) : replace_all(dialect.removal, "{}", name);
  }
  return text;
}

std::string word_in(std::string_view shell, std::string_view text)
{
  return dialect_named(shell).word(text);
}

} // namespace cuenv
