#pragma once

#include "host/host.hpp"
#include "toolchain/view.hpp"
#include "verify/facts.hpp"

namespace cuenv {

// `inherited` with the profile's own variables and its Python, before any toolchain is known.
Environment with_profile(Host& host, const Environment& inherited, const Profile& profile);

// Lays the view, if there is one, over `environment`.
void add_toolchain(Environment& environment, const Facts& facts, const std::optional<View>& view);

} // namespace cuenv
