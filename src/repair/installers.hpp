#pragma once

#include "finding/package_change.hpp"
#include "host/host.hpp"
#include "repair/inventory.hpp"

// Running the commands of a change to packages, first as a trial and then for real.

namespace cuenv {

// What the installer says that it would do. Where it cannot be asked, what it is asked for. Throws,
// with its own words, if it finds no way.
std::vector<Difference> preview(Host& host, const Environment& environment,
                                const ChangePackages& change);
// The packages that the output of a trial names, each with the version that it would get, or with
// none if it would go.
Inventory read_preview(PackageCommand::Preview format, std::string_view output);

// Runs a program with its output on stderr, and throws unless it succeeds.
void run_step(Host& host, const Environment& environment, const Strings& argv);
// The variables that the commands of `change` are run with.
Environment environment_for(const ChangePackages& change, Environment environment);

} // namespace cuenv
