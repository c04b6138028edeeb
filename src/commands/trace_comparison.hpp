#pragma once

#include "commands/prediction.hpp"
#include "commands/trace.hpp"

namespace cuenv {

// A trace, held against what `check` predicts.
class Comparison {
public:
  Comparison(const Evidence& evidence, std::span<const TracedProcess> processes);

  // How a load differs from the prediction; empty if it does not.
  std::string difference(const TracedLoad& load) const;
  // The profile's `libraries` with what was missed; empty if nothing was.
  const Strings& libraries() const { return m_libraries; }

private:
  const Library* predicted(const std::string& name) const;
  bool is_expected(const TracedLoad& load) const;

  std::vector<Library> m_predicted;
  Strings m_libraries;
};

} // namespace cuenv
