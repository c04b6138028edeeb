#pragma once

#include "host/host.hpp"
#include "profile/project.hpp"

// A profile chooses the libraries that programs load, so reading one is as good as running code.
// A trust record holds the real path and the whole content of each file that the user allowed.

namespace cuenv {

// Where the record for a project's directory is, or would be; empty without a home.
std::string trust_record_path(Host& host, const std::string& directory);

bool is_allowed(Host& host, const Project& project);
void allow(Host& host, const Project& project);
// False if there was nothing to revoke.
bool deny(Host& host, const std::string& directory);

// Throws for a file owned by neither the user, root nor the owner of the working directory,
// unless the project is allowed.
void refuse_strangers(Host& host, const Project& project);

} // namespace cuenv
