#pragma once

#include "host/host.hpp"

#include <optional>
#include <string>
#include <string_view>

// Files that only save time. One that is missing, damaged or unwritable is no error.

namespace cuenv {

// In the user's cache, or among the temporary files where that cannot be written to. Empty if
// neither will do.
const std::string& cache_directory(Host& host);
// The file for `key` among those of one kind; empty without such a directory.
std::string cache_file_path(Host& host, std::string_view kind, std::string_view key);

// A new directory for files that are soon removed again. Throws if there is no place for one.
std::string make_scratch_directory(Host& host);

// Nothing unless the file is this user's own and exactly as it was written.
std::optional<std::string> read_cache_file(const std::string& path);
void write_cache_file(const std::string& path, std::string_view content);

// Once a directory of such files has more than `most`, removes the older half.
void keep_newest_cache_files(const std::string& directory, size_t most);

} // namespace cuenv
