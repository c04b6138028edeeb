#pragma once

#include "commands/check.hpp"
#include "toolchain/recipe.hpp"

// Holding a toolchain that is to be installed against a machine and its peers.

namespace cuenv {

// Empty unless the pin leaves only what one of the first GPUs cannot run.
std::string misfit_on(const Machine& machine, const Pin& pin, const Recipe& recipe);

// Narrows what the pin prefers to the oldest driver and to all the first GPUs.
void suit_pin_to(const Machine& machine, Pin& pin);

// Whether the chosen toolchain fails a machine that the user has named, and would give way to a new
// one in the store. There has to be a chosen one.
bool is_unfit_for_named_machines(const Choice& choice);

} // namespace cuenv
