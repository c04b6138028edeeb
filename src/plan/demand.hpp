#pragma once

#include "host/host.hpp"
#include "job/target.hpp"
#include "toolchain/pin.hpp"

namespace cuenv {

struct Demand {
  Pin pin;
  Strings own_roots; // where the target brings CUDA libraries of its own
};

// The profile's pin, completed by what the target was built for and asks for.
Demand demand_of(Host& host, const Target& target, const Profile& profile);

} // namespace cuenv
