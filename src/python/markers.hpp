#pragma once

#include "util/text.hpp"

// The conditions on a requirement, as PEP 508 writes them after its ";".

namespace cuenv {

struct MarkerContext {
  std::string python_version; // "3.11"; empty if it is not known
  std::string machine;        // "x86_64"
  std::string extra;          // normalised; empty for none
};

// Whether a marker holds for CPython on Linux. An empty one does. One that is malformed, or that
// turns on something unknown, does not, so that nothing is demanded on a guess.
bool marker_holds(std::string_view marker, const MarkerContext& context);

// The extras that a marker names, normalised.
Strings extras_in(std::string_view marker);

} // namespace cuenv
