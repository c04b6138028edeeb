#pragma once

#include "host/environment.hpp"

namespace cuenv {

// A language in which changes to the environment can be written.
class Dialect {
public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  // Throws, naming the variable, if the language cannot hold the value.
  virtual std::string assignment(const std::string& name, const std::string& value) const = 0;
  virtual std::string removal(const std::string& name) const = 0;
  // One word that stands for `text`, in a shell.
  virtual std::string literal(std::string_view text) const { return shell_word(text); }

  // What a script has to start with.
  virtual std::string heading() const { return {}; }

  std::string script(const Environment::Changes& changes) const;
};

// bash, zsh, fish and tcsh.
const Strings& shell_names();
// The shells, dotenv, lmod and tcl.
const Dialect& dialect(std::string_view name);

const Dialect& bash_dialect();
const Dialect& fish_dialect();
const Dialect& tcsh_dialect();
const Dialect& dotenv_dialect();
const Dialect& lmod_dialect();
const Dialect& tcl_dialect();

} // namespace cuenv
