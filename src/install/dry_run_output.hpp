#pragma once

#include "install/inventory.hpp"
#include "install/package_change.hpp"

namespace cuenv {

// Stands in place of a version for a package that comes from the address which follows it.
constexpr std::string_view k_from_address = "from ";

// The packages that the output of an installer's dry run names, each with the version that it would
// get, or with none if it would go. Nothing unless the output is understood in full: it has to say
// that there is nothing to do, or to list as many packages as it announces.
std::optional<Inventory> read_dry_run(Preview format, std::string_view output);

} // namespace cuenv
