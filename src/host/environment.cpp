#include "host/environment.hpp"

#include "util/record.hpp"

namespace cuenv {

std::optional<std::string> Environment::get(const std::string& name) const
{
  if (const auto change = m_changes.find(name); change != m_changes.end()) {
    return change->second;
  }
  return m_inherited ? m_inherited->get(name) : std::nullopt;
}

std::optional<std::string> Environment::peek(const std::string& name) const
{
  return inherits(name) ? m_inherited->peek(name) : get(name);
}

void Environment::set(const std::string& name, std::optional<std::string> value)
{
  m_changes[name] = m_own_changes[name] = std::move(value);
}

Environment Environment::as_base() const
{
  Environment base = *this;
  base.m_own_changes.clear();
  base.m_was_cleared = false;
  return base;
}

Environment Environment::rebased_on(Environment other) const
{
  if (m_was_cleared) {
    other.clear();
  }
  other.apply(m_own_changes);
  return other;
}

void Environment::apply(const Changes& changes)
{
  for (const auto& [name, value] : changes) {
    set(name, value);
  }
}

void Environment::prepend_to_path(const std::string& directory)
{
  const std::string rest = get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  set("PATH", rest.empty() ? directory : directory + ":" + rest);
}

void Environment::clear()
{
  m_changes.clear();
  m_own_changes.clear();
  m_inherited.reset();
  m_was_cleared = true;
}

Strings Environment::entries() const
{
  Strings all;
  if (m_inherited) {
    all = filtered(m_inherited->entries(), [this](const std::string& entry) {
      return !m_changes.contains(std::string(before(entry, "=")));
    });
  }
  for (const auto& [name, value] : m_changes) {
    if (value) {
      all.push_back(name + "=" + *value);
    }
  }
  return all;
}

std::string encode_changes(const Environment::Changes& changes)
{
  RecordWriter out;
  for (const auto& [name, value] : changes) {
    out.text(name).maybe(value);
  }
  return out.bytes();
}

Environment::Changes decode_changes(std::string_view bytes)
{
  Environment::Changes changes;
  for (RecordReader in(bytes); in.more();) {
    const std::string name(in.text());
    changes[name] = in.maybe();
  }
  return changes;
}

bool is_variable_name(std::string_view name)
{
  return is_word(name, "_") && (name[0] < '0' || name[0] > '9');
}

} // namespace cuenv
