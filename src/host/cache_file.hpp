#pragma once

#include "host/host.hpp"

#include <optional>
#include <string>
#include <string_view>

// Files that only save time. One that is missing, damaged or unwritable is no error.

namespace cuenv {

// Empty without a home.
std::string cache_directory(Host& host);
// The file for `key` among those of one kind; empty without a home.
std::string cache_file_path(Host& host, std::string_view kind, std::string_view key);

// Nothing unless the file is this user's own and exactly as it was written.
std::optional<std::string> read_cache_file(const std::string& path);
void write_cache_file(const std::string& path, std::string_view content);

} // namespace cuenv
