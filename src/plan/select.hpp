#pragma once

#include "plan/intent.hpp"
#include "toolchain/selection.hpp"

namespace cuenv {

// The second stage: the toolchain for an intent, or why there is none. Writes nothing.
Selection select(Host& host, const Intent& intent);

} // namespace cuenv
