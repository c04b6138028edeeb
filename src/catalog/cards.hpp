#pragma once

#include "util/text.hpp"

// NVIDIA's cards by name, from catalog/cards.toml.

namespace cuenv {

struct Card {
  std::string name;
  int capability = 0;
};

const std::vector<Card>& cards();

// From a name as people or nvidia-smi write it, or from a compute capability such as "8.6" or
// "sm_86". Throws bad input, with the candidates, for one that is unknown or ambiguous.
Card find_card(std::string_view typed);

} // namespace cuenv
