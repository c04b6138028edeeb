// A modulefile is loaded into other people's environments, so it adds to their lists. The first
// entry of a path wins, and the last of several flags.

#include "shell/diff.hpp"
#include "shell/shell.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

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

class Lmod : public Dialect {
public:
  std::string assignment(const std::string& name, const std::string& value) const override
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

  std::string removal(const std::string& name) const override
  {
    return sformat("unsetenv(\"{}\")\n", name);
  }
};

// For Environment Modules.
class Tcl : public Dialect {
public:
  std::string heading() const override
  {
    return "#%Module1.0\n"
           "# Before Environment Modules 5.1, unloading does not bring an earlier value back.\n"
           "set assign [expr {[llength [info commands pushenv]] ? \"pushenv\" : \"setenv\"}]\n";
  }

  std::string assignment(const std::string& name, const std::string& value) const override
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

  std::string removal(const std::string& name) const override
  {
    return sformat("unsetenv {}\n", name);
  }
};

} // namespace

const Dialect& tcl_dialect()
{
  static const Tcl instance;
  return instance;
}

const Dialect& lmod_dialect()
{
  static const Lmod instance;
  return instance;
}

} // namespace cuenv
