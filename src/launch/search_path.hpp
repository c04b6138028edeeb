#pragma once

#include "host/host.hpp"
#include "profile/profile.hpp"

namespace cuenv {

// What follows the view on LD_LIBRARY_PATH: the profile's library_path, then the inherited entries
// less empty ones, stub directories and, if `drops_cuda`, those that hold only CUDA's files.
Strings library_path_for(Host& host, const Profile& profile, const Environment& environment,
                         bool drops_cuda);

} // namespace cuenv
