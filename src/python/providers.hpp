#pragma once

#include "python/distributions.hpp"

#include <unordered_map>

namespace cuenv {

// Which installed distributions record a library of some name.
class Providers {
public:
  struct Provider {
    std::string path() const { return distribution->path_of(*library); }

    const NativeDistribution* distribution;
    const RecordedFile* library;
  };

  // Both must outlive it.
  Providers(const Python& python, std::span<const NativeDistribution> distributions);

  // The file that `package` is taken to have loaded before `requester` asks for `name`: its own,
  // else that of a distribution which it requires, else that of any but NVIDIA's wheels.
  // Nothing if there is none. The file may be gone.
  std::optional<Provider> find(Host& host, const Package& package, const std::string& requester,
                               const std::string& name) const;

private:
  const Python& m_python;
  std::unordered_map<std::string_view, std::vector<Provider>> m_by_name;
};

} // namespace cuenv
