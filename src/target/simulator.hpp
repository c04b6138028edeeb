#pragma once

#include "elf/loader.hpp"
#include "host/host.hpp"
#include "python/extensions.hpp"
#include "target/simulation.hpp"
#include "target/target.hpp"

namespace cuenv {

// The target's processes in `environment`. Frameworks that the script imports share one, in the
// order of their imports; each other framework gets its own, since any order is possible.
std::vector<Simulation> simulate(Host& host, const Target& target, const Profile& profile,
                                 const Environment& environment,
                                 const std::vector<NativeDistribution>& distributions,
                                 const LoaderOptions& options);

} // namespace cuenv
