#pragma once

#include "host/host.hpp"

namespace cuenv {

// Removes the unfinished files of killed writes wherever cuenv writes, the project here included,
// and returns their size.
uint64_t remove_leftovers(Host& host);

} // namespace cuenv
