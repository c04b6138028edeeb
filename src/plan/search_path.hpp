#pragma once

#include "host/host.hpp"
#include "profile/profile.hpp"

namespace cuenv {

// What becomes of inherited entries that hold only CUDA's files.
enum class CudaEntries { kept, dropped };

// What follows the view on LD_LIBRARY_PATH: the profile's library_path, then the inherited entries
// less empty ones and stub directories.
Strings library_path_for(Host& host, const Profile& profile, const Environment& environment,
                         CudaEntries cuda_entries);

} // namespace cuenv
