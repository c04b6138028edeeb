#pragma once

#include "host/host.hpp"
#include "toolchain/installation.hpp"
#include "util/write.hpp"

// The toolchains that cuenv has installed: a directory each, with a manifest. A name that starts
// with a dot is work in progress or its remains, and nothing takes it for a toolchain.

namespace cuenv {

// A host whose one store is the site's in `data_directory`, and that has no other installations.
// With an empty name it is only a new one.
Host with_store(Host& host, const std::string& data_directory);
bool is_store_named(Host& host);

// The store that is written to; empty without a home.
std::string store_directory(Host& host);
// That one, and then the site's, which are only read.
Strings store_directories(Host& host);
// The paths of all that is in them, less the work in progress.
Strings entries_of_store(Host& host);
// The names of the directories in the first that have a manifest.
Strings stored_toolchains(Host& host);
// The path of the toolchain, in any store, that `root` lies in; empty if it lies in none.
std::string stored_toolchain_of(Host& host, const std::string& root);
// Its name, if it is in the first.
std::string stored_name_of(Host& host, const std::string& root);

enum class IfTaken { wait, give_up };

// The right to change the store. One who gives up gets no descriptor; a wait in vain throws.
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
