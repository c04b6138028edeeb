#pragma once

#include "host/host.hpp"
#include "toolchain/installation.hpp"
#include "util/write.hpp"

// The toolchains that cuenv has installed: a directory each, with a manifest. A name that starts
// with a dot is work in progress or its remains, and nothing takes it for a toolchain.

namespace cuenv {

// Empty without a home.
std::string store_directory(Host& host);
// The paths of all that is in it, less the work in progress.
Strings entries_of_store(Host& host);
// The names of the directories that have a manifest.
Strings stored_toolchains(Host& host);
// The stored toolchain that `root` lies in; empty if it lies in none.
std::string stored_name_of(Host& host, const std::string& root);

// The right to change the store.
Descriptor lock_store(Host& host, IfTaken if_taken);
// The rest need that right.

// Removes what killed installs left behind, and returns its size.
uint64_t sweep_store(Host& host);
// A new, empty directory for an install.
std::string make_staging_directory(Host& host);
// Gives a finished install its manifest and its name, and returns its path. `checksums` are the
// wheels' by name.
std::string commit_to_store(Host& host, const std::string& staged, const std::string& name,
                            const FileMap& checksums);
void remove_from_store(Host& host, const std::string& name);

// The SHA-256 of a wheel that was installed into the toolchain at `root`; empty if it is not known.
std::string recorded_checksum(Host& host, const std::string& root, const std::string& wheel);

} // namespace cuenv
