#include "shell/shell.hpp"

namespace cuenv {

std::string Dialect::script(const Environment::Changes& changes) const
{
  std::string text = heading();
  for (const auto& [name, value] : changes) {
    text += value ? assignment(name, *value) : removal(name);
  }
  return text;
}

const Strings& shell_names()
{
  static const Strings names{"bash", "zsh", "fish", "tcsh"};
  return names;
}

const Dialect& dialect(std::string_view name)
{
  if (name == "dotenv") {
    return dotenv_dialect();
  }
  if (name == "lmod") {
    return lmod_dialect();
  }
  if (name == "tcl") {
    return tcl_dialect();
  }
  if (name == "tcsh") {
    return tcsh_dialect();
  }
  return name == "fish" ? fish_dialect() : bash_dialect();
}

} // namespace cuenv
