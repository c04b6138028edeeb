#pragma once

#include "elf/loader.hpp"
#include "host/host.hpp"
#include "simulate/simulation.hpp"

// cuenv's side of libcuenv-guard.so.

namespace cuenv {

// What the guard always reserves of each thread's stack.
constexpr uint64_t k_usual_static_tls = 25000;

// Puts the guard on LD_AUDIT. Throws if the loader could not use it, since it would go on without.
void add_guard(Host& host, Environment& environment);

// An audit module makes the loader fix the size of static TLS before it has seen the program's
// libraries. Reserves room for those that `simulations` start with, and returns the bytes reserved.
uint64_t reserve_static_tls(Environment& environment, const std::vector<Simulation>& simulations);

// How the loader behaves in `environment`: with the guard's redirects, if it has the guard.
LoaderOptions loader_options_in(Host& host, const Environment& environment);

} // namespace cuenv
