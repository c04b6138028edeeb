#include "version/version.hpp"

namespace cuenv {
namespace {

constexpr size_t k_most_parts = 8;
constexpr size_t k_most_clauses = 16;
constexpr int64_t k_largest_part = 999'999'999;

// The first version after all that start with `prefix`.
std::string successor(const Version& prefix)
{
  const size_t last = prefix.size() - 1;
  return (last == 0 ? "" : prefix.first(last).text() + ".") + std::to_string(prefix[last] + 1);
}

} // namespace

Version Version::parse(std::string_view text)
{
  Version version;
  for (const std::string& part : split(text, ".")) {
    const int64_t number = parse_integer(part).value_or(-1);
    if (number < 0 || part[0] == '-' || number > k_largest_part || version.size() == k_most_parts) {
      return {};
    }
    version.m_parts.push_back(static_cast<int>(number));
  }
  version.m_written = text;
  return version;
}

Version Version::first(size_t count) const
{
  Version prefix;
  prefix.m_parts = m_parts;
  prefix.m_parts.resize(std::min(count, size()));
  return prefix;
}

bool Version::starts_with(const Version& prefix) const
{
  return size() >= prefix.size() && first(prefix.size()) == prefix;
}

std::string Version::text() const
{
  const Strings parts = mapped(m_parts, [](int part) { return std::to_string(part); });
  return m_written.empty() ? join(parts, ".") : m_written;
}

int Version::compare(const Version& other) const
{
  for (size_t index = 0; index < std::max(size(), other.size()); ++index) {
    if ((*this)[index] != other[index]) {
      return (*this)[index] < other[index] ? -1 : 1;
    }
  }
  return 0;
}

std::optional<VersionSpec> VersionSpec::parse(std::string_view text)
{
  VersionSpec spec;
  const Strings clauses = split(lowercase(text), ",");
  for (const std::string& clause : clauses) {
    std::string_view rest = trim(clause);
    std::string relation(rest.substr(0, rest.find_first_not_of("<>=!~")));
    rest = trim(rest.substr(relation.size()));
    rest.remove_prefix(rest.starts_with('v') ? 1 : 0);
    while (rest.ends_with(".x") || rest.ends_with(".*")) {
      rest.remove_suffix(2);
    }
    const Version bound = Version::parse(rest);
    // Two bare numbers, as in "11,8", are a mistyped version and not a range.
    if (!bound || (relation.empty() && clauses.size() > 1) || clauses.size() > k_most_clauses) {
      return std::nullopt;
    }
    if (relation == "~=" && bound.size() > 1) {
      spec.m_clauses.push_back({">=", bound});
      spec.m_clauses.push_back({"==", bound.first(bound.size() - 1)});
    } else if (is_one_of(relation, {"", "=", "=="})) {
      spec.m_clauses.push_back({"==", bound});
    } else if (is_one_of(relation, {"!=", "<", "<=", ">", ">="})) {
      spec.m_clauses.push_back({relation, bound});
    } else {
      return std::nullopt;
    }
  }
  return clauses.empty() ? std::nullopt : std::optional(spec);
}

VersionSpec VersionSpec::starting_with(const Version& prefix)
{
  VersionSpec spec;
  spec.m_clauses.push_back({"==", prefix});
  return spec;
}

bool VersionSpec::Clause::admits(const Version& version) const
{
  const int order = version.first(bound.size()).compare(bound);
  if (version.size() < bound.size() && bound.starts_with(version)) {
    return relation == ">=" && order == 0;
  }
  if (relation == "!=") {
    return order != 0;
  }
  return order == 0 ? relation.ends_with('=') : relation[0] == (order < 0 ? '<' : '>');
}

bool VersionSpec::admits(const Version& version) const
{
  return version && std::ranges::all_of(m_clauses, [&](const Clause& clause) {
           return clause.admits(version);
         });
}

bool VersionSpec::admits_some(const Version& prefix) const
{
  return std::ranges::all_of(m_clauses, [&](const Clause& clause) {
    const bool is_inside = clause.bound.size() > prefix.size() && clause.bound.starts_with(prefix);
    return is_inside ? clause.relation != "<" || prefix < clause.bound : clause.admits(prefix);
  });
}

std::vector<Version> VersionSpec::bounds() const
{
  return mapped(m_clauses, &Clause::bound);
}

std::string VersionSpec::text() const
{
  Strings parts;
  for (const Clause& clause : m_clauses) {
    const bool is_bare = clause.relation == "==" && m_clauses.size() == 1;
    parts.push_back((is_bare ? "" : clause.relation) + clause.bound.text());
  }
  return join(parts, ",");
}

std::string VersionSpec::for_installer() const
{
  Strings parts;
  for (const auto& [relation, bound] : m_clauses) {
    if (relation == "<=" || relation == ">") {
      parts.push_back((relation == ">" ? ">=" : "<") + successor(bound));
    } else {
      parts.push_back(relation + bound.text() + (is_one_of(relation, {"==", "!="}) ? ".*" : ""));
    }
  }
  return join(parts, ",");
}

} // namespace cuenv
