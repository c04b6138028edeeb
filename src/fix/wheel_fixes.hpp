#pragma once

#include "fix/package_fixes.hpp"

#include <set>

// Which release of a wheel to ask for, among those that the installed packages can live with.

namespace cuenv {

// The requirements, each narrowed by what else is known, in place of the same wheels for another
// CUDA.
Fix by_installing(const FixContext& context, const Strings& requirements);
// The same with the names of the packages that cannot live with those, for the installer to move.
Fix by_installing_with_dependents(const FixContext& context, Strings requirements);

// The wheel that holds a library for the CUDA of `role`; nothing if none is known to.
std::optional<Fix> by_getting_library(const FixContext& context, const Role& role,
                                      const std::string& name);
// Another release of the wheel `provider`, which lacks what the wheel `importer` needs of it, or of
// `importer` where that is the one out of line. `importer` may be null.
Fix by_matching_wheels(const FixContext& context, const Role& role, const Package& provider,
                       const Package* importer);

// `wanted`, with the exact version that installed packages or the catalog give, else within the
// limits that installed packages set. Those that `change` replaces have no say.
std::string narrowed(const FixContext& context, const std::string& wanted,
                     const ChangePackages& change = {});
// Those of `candidates` that no package requires once they are gone and `change` is made.
Strings unneeded_among(const FixContext& context, Strings candidates, const ChangePackages& change);
// The name of a distribution's build for another major: cupy-cuda12x for cupy-cuda13x and 12.
std::string twin_of(const std::string& name, int cuda_major);
// The majors of CUDA that the environment has libraries of in NVIDIA's wheels.
std::set<int> majors_of_wheels(const Evidence& evidence);

} // namespace cuenv
