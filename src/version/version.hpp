#pragma once

#include "util/text.hpp"

namespace cuenv {

// Dotted decimal numbers, such as 11.8.89 or 535.104.05. Without any, the version is unknown.
class Version {
public:
  Version() = default;
  Version(std::initializer_list<int> parts) : m_parts(parts) {}
  // Unknown unless all of `text` is a version.
  static Version parse(std::string_view text);

  explicit operator bool() const { return !m_parts.empty(); }
  size_t size() const { return m_parts.size(); }
  // 0 past the end.
  int operator[](size_t index) const { return index < size() ? m_parts[index] : 0; }
  Version first(size_t count) const;
  bool starts_with(const Version& prefix) const;
  // With leading zeros as they were written.
  std::string text() const;

  // Missing parts count as 0.
  int compare(const Version& other) const;
  bool operator==(const Version& other) const { return compare(other) == 0; }
  bool operator<(const Version& other) const { return compare(other) < 0; }
  bool operator>=(const Version& other) const { return compare(other) >= 0; }

private:
  std::vector<int> m_parts;
  std::string m_written;
};

// A pin such as "11.8", "12" or ">=12.1,<13". A version is compared only as far as each bound is
// written, so "11.8" and "<=11.8" both admit 11.8.89.
class VersionSpec {
public:
  // Also takes "v11.8", "11.x" and "11.*".
  static std::optional<VersionSpec> parse(std::string_view text);
  static VersionSpec starting_with(const Version& prefix);

  // False, too, for a version that is not known precisely enough to tell.
  bool admits(const Version& version) const;
  // Whether some version that starts with `prefix` is admitted.
  bool admits_some(const Version& prefix) const;
  // The versions that the clauses name.
  std::vector<Version> bounds() const;
  // As it is shown and stored: ">=12.1,<13".
  std::string text() const;
  // For pip or conda: "==11.8.*".
  std::string for_installer() const;

private:
  struct Clause {
    std::string relation;
    Version bound;

    bool admits(const Version& version) const;
  };

  std::vector<Clause> m_clauses;
};

} // namespace cuenv
