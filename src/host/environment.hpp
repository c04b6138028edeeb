#pragma once

#include "host/variables.hpp"

#include <memory>

namespace cuenv {

// A host's variables, with changes laid over them.
class Environment {
public:
  // No value: the variable is removed.
  using Changes = Variables::Values;

  // One with no variables. Host::environment gives the real ones.
  Environment() = default;
  explicit Environment(std::shared_ptr<Variables> inherited) : m_inherited(std::move(inherited)) {}

  std::optional<std::string> get(const std::string& name) const;
  // As `get`, but off the journal's record, for one who sees to the value anew at each launch.
  std::optional<std::string> peek(const std::string& name) const;
  // Whether the variable, set or not, is as the host has it.
  bool inherits(const std::string& name) const { return m_inherited && !m_changes.contains(name); }
  bool was_cleared() const { return !m_inherited; }
  // Empty when unset.
  std::string text(const std::string& name) const { return get(name).value_or(""); }
  void set(const std::string& name, std::optional<std::string> value);
  void apply(const Changes& changes);
  // Even where PATH starts with it already: that entry may go away, and ours is taken out again.
  void prepend_to_path(const std::string& directory);
  // Removes every variable, as `env -i` does.
  void clear();

  const Changes& changes() const { return m_changes; }
  // The same variables, with `own_changes` starting afresh.
  Environment as_base() const;
  const Changes& own_changes() const { return m_own_changes; }
  // What would have become of `other`, had it been the base of this one.
  Environment rebased_on(Environment other) const;
  // NAME=value for execve; unchanged variables keep their order.
  Strings entries() const;

private:
  std::shared_ptr<Variables> m_inherited; // may be null
  Changes m_changes;
  Changes m_own_changes;
  bool m_was_cleared = false; // since it was a base
};

// For a cache file, and back.
std::string encode_changes(const Environment::Changes& changes);
Environment::Changes decode_changes(std::string_view bytes);

// Whether every shell can hold a variable of this name.
bool is_variable_name(std::string_view name);

} // namespace cuenv
