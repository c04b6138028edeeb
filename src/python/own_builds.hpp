#pragma once

#include "python/packages.hpp"

// Packages that no index can give back: those built on this machine, or installed from a file, a
// checkout or an address.

namespace cuenv {

// The address that a package was installed from, or words for how it was built. Empty if it came
// from an index.
std::string own_source_of(Host& host, const Package& package);

// What `setup.py develop` and `setup.py install` leave in a site directory beside .egg-info.
std::vector<Package> eggs_in(Host& host, const std::string& site);

} // namespace cuenv
