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

// A modulefile is loaded into other people's environments, so its lists are prepended to theirs.
class Lmod : public Dialect {
public:
  std::string assignment(const std::string& name, const std::string& value) const override
  {
    // Lmod's output is evaluated by the shell, and its versions quote these differently.
    if (value.find_first_of("\r\n") != std::string::npos) {
      throw failure(sformat("a modulefile cannot hold the value of {}: it has a line break", name),
                    "take it out of the profile's env, or use another --format");
    }
    // The first entry of a path wins, and the last of several flags.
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

} // namespace

const Dialect& lmod_dialect()
{
  static const Lmod instance;
  return instance;
}

} // namespace cuenv
