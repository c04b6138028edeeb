#pragma once

#include "util/text.hpp"

#include <map>

namespace cuenv {

// The variables that a process was started with, and a record of those that have been asked for.
class Variables {
public:
  using Values = std::map<std::string, std::optional<std::string>>;

  // Each entry is NAME=value.
  explicit Variables(Strings entries) : m_entries(std::move(entries)) {}

  std::optional<std::string> get(const std::string& name) { return m_asked[name] = peek(name); }
  // As `get`, but off the record.
  std::optional<std::string> peek(std::string_view name) const
  {
    for (const std::string& entry : m_entries) {
      if (entry.starts_with(name) && entry[name.size()] == '=') {
        return entry.substr(name.size() + 1);
      }
    }
    return std::nullopt;
  }

  const Strings& entries() const { return m_entries; }
  const Values& asked() const { return m_asked; }

private:
  Strings m_entries;
  Values m_asked;
};

} // namespace cuenv
