#include "shell/shell.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// For eval "`cuenv …`", which joins the lines, so each command ends in a semicolon.
class Tcsh : public Dialect {
public:
  std::string assignment(const std::string& name, const std::string& value) const override
  {
    if (has(value, "\n")) {
      throw failure(sformat("tcsh cannot be given the value of {}: it has a line break", name),
                    "take it out of the profile's env, or start the command with `cuenv run`");
    }
    return sformat("setenv {} {};\n", name, literal(value));
  }

  // A backslash outside the quotes means the same whatever backslash_quote is set to.
  std::string literal(std::string_view text) const override
  {
    std::string quoted = "'";
    for (const char c : text) {
      quoted += c == '\'' || c == '!' || c == '\\' ? sformat("'\\{}'", c) : std::string(1, c);
    }
    return quoted + "'";
  }

  std::string removal(const std::string& name) const override
  {
    return sformat("unsetenv {};\n", name);
  }
};

} // namespace

const Dialect& tcsh_dialect()
{
  static const Tcsh instance;
  return instance;
}

} // namespace cuenv
