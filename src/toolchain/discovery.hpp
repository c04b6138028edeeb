#pragma once

#include "host/environment.hpp"
#include "host/host.hpp"
#include "toolchain/installation.hpp"

#include <deque>

namespace cuenv {

// The installations on this machine. A source is searched when it is first asked for, so that a
// launch that is settled early neither reads nor depends on the rest.
class Discovery {
public:
  // `own_roots` are what the command brings; `bystander_roots` those of a Python it does not use.
  Discovery(Host& host, Environment inherited, Strings own_roots, Strings bystander_roots = {});

  // The results live as long as this does.
  const std::vector<const Installation*>& in(Source source);
  // In the order of preference and each once, and then any others at `named_roots`.
  std::vector<const Installation*> all(const Strings& named_roots = {});
  const std::vector<const Installation*>& at(const std::string& root, Source source);

  const Strings& own_roots() const { return m_own_roots; }

private:
  Strings roots_of(Source source) const;

  Host& m_host;
  Environment m_inherited;
  Strings m_own_roots;
  Strings m_bystander_roots;
  std::deque<Installation> m_installations;
  std::map<std::pair<std::string, Source>, std::vector<const Installation*>> m_by_root;
  std::map<Source, std::vector<const Installation*>> m_by_source;
};

} // namespace cuenv
