#pragma once

#include "python/packages.hpp"

// Packages that no index can give back: those built on this machine, or installed from a file, a
// checkout or an address.

namespace cuenv {

// The address that a package was installed from, or words for how it was built. Empty unless its
// files show that it came from no index.
std::string own_source_of(Host& host, const Package& package);

// Whether its wheel is for plain "linux", as one is that pip has compiled. pip leaves no other
// sign, and published wheels such as CuPy's say the same inside, so only an index can tell them
// apart.
bool may_be_compiled_here(Host& host, const Package& package);
// The source of one that was.
std::string as_compiled_here(const Package& package);

// What `setup.py develop` and `setup.py install` leave in a site directory beside .egg-info.
std::vector<Package> eggs_in(Host& host, const std::string& site);

// Who installed a distribution: "pip", "uv", "conda" and so on; empty if it does not say.
std::string installer_of(Host& host, const Package& distribution);

} // namespace cuenv
