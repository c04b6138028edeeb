#pragma once

#include "host/environment.hpp"
#include "host/host.hpp"
#include "toolchain/installation.hpp"

namespace cuenv {

// Where to look, beside the usual places.
struct SearchPlaces {
  Environment environment; // whose variables and PATH may name installations
  Strings own_roots;       // what the command brings
  // Those of a Python that it does not use, found only if the search gets that far. May be null.
  std::function<Strings(Host&)> unused_python_roots;
};

// The installations on a host. A source is searched when it is first asked for, so that a
// launch that is settled early neither reads nor depends on the rest.
class Discovery {
public:
  Discovery(Host& host, SearchPlaces places) : m_host(host), m_places(std::move(places)) {}

  // The results live as long as the host does.
  const std::vector<const Installation*>& in(Source source);
  // In the order of preference and each once, and then any others at `named_roots`.
  std::vector<const Installation*> all(const Strings& named_roots = {});
  const std::vector<const Installation*>& at(const std::string& root, Source source);

  const Strings& own_roots() const { return m_places.own_roots; }
  // Where a source may have installations.
  Strings roots_of(Source source) const;

private:
  Host& m_host;
  SearchPlaces m_places;
  std::map<Source, std::vector<const Installation*>> m_by_source;
};

} // namespace cuenv
