#pragma once

#include "version/version.hpp"

namespace cuenv {

// A Python distribution's version, ordered as PEP 440 says.
struct PackageVersion {
  static std::optional<PackageVersion> parse(std::string_view text);

  // The local part, after "+", plays no role in the order.
  int compare(const PackageVersion& other) const;
  bool is_prerelease() const { return phase != 0 || dev; }

  int64_t epoch = 0;
  Version release;
  int phase = 0; // -3 alpha, -2 beta, -1 candidate
  int64_t phase_number = 0;
  std::optional<int64_t> post;
  std::optional<int64_t> dev;
  std::string local;
};

// A name with PEP 440 specifiers, such as "numpy>=1.22,<=1.24.3".
class Requirement {
public:
  static std::optional<Requirement> parse(std::string_view text);

  // Nothing if `installed` is not a version.
  std::optional<bool> admits(std::string_view installed) const;
  // Normalised.
  const std::string& name() const { return m_name; }
  // As pip takes it.
  const std::string& text() const { return m_text; }
  // The same without the name: ">=1.22,<=1.24.3".
  std::string limits() const;
  // The versions that its clauses name.
  Strings bounds() const;
  // Whether it leaves one release, as "==2.1" and "==12.4.5.8.*" do.
  bool is_exact() const;

private:
  struct Clause {
    std::string relation;
    std::string written;
    PackageVersion bound;
    bool is_prefix = false;

    bool admits(const PackageVersion& version) const;
  };

  std::string m_name;
  std::string m_text;
  std::vector<Clause> m_clauses;
};

// Lower case, with each run of "-", "_" and "." as one "-".
std::string normalize_package_name(std::string_view name);

// Whether a text is a package's name with at most extras and versions, so that no installer can
// take it for an option, a file or an address.
bool is_plain_requirement(std::string_view text);
// The name at its start, as it is written.
std::string name_in(std::string_view requirement);

} // namespace cuenv
