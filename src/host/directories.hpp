#pragma once

#include "host/host.hpp"

#include <string>

// Where a user's files live, by the XDG base directory rules. Each is empty without a home.

namespace cuenv {

std::string home_directory(Host& host);
std::string config_home(Host& host);
// The user's own, and then those of the site, from XDG_CONFIG_DIRS.
Strings config_directories(Host& host);
std::string data_home(Host& host);
// The site's, from XDG_DATA_DIRS.
Strings site_data_directories(Host& host);
std::string state_home(Host& host);
std::string cache_home(Host& host);

// The directory NAME-UID among the temporary files, which may not exist yet.
std::string private_directory(Host& host, const std::string& name);
// Creates it, and throws unless it is this user's alone.
void claim_private_directory(const std::string& path);

// The real path of the running program.
std::string own_executable();

} // namespace cuenv
