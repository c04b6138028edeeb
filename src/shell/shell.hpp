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

  std::string script(const Environment::Changes& changes) const;
};

// bash, zsh and fish.
const Strings& shell_names();
// The shells, dotenv and lmod.
const Dialect& dialect(std::string_view name);

const Dialect& bash_dialect();
const Dialect& fish_dialect();
const Dialect& dotenv_dialect();
const Dialect& lmod_dialect();

} // namespace cuenv
