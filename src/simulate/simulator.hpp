#pragma once

#include "elf/loader.hpp"
#include "host/host.hpp"
#include "job/target.hpp"
#include "simulate/simulation.hpp"

namespace cuenv {

// Which of the target's packages are loaded.
enum class Coverage { frameworks, all_packages };

// The target's processes in `environment`. What the script imports shares one, frameworks first and
// in the order of their imports. Each other framework gets its own, since any order is possible,
// and each other package joins its framework, else one that is built for the same CUDA.
std::vector<Simulation> simulate(Host& host, const Target& target, const Profile& profile,
                                 const Environment& environment, Coverage coverage,
                                 const LoaderOptions& options);

} // namespace cuenv
