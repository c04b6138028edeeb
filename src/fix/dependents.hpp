#pragma once

#include "fix/context.hpp"
#include "install/inventory.hpp"

// What a change to some packages means for the others.

namespace cuenv {

// The requirements that hold now, of packages that stay, and that will not hold then.
std::vector<Dependency> requirements_broken_by(const FixContext& context,
                                               const std::vector<Difference>& differences);

// The distributions that stay as they are, and that require or link to one that does not, be it
// through others. Sorted.
Strings packages_built_on(Host& host, const FixContext& context,
                          const std::vector<Difference>& differences);

} // namespace cuenv
