#pragma once

#include "util/disk.hpp"

// Copying, moving and comparing the files of an environment. A link is never followed.

namespace cuenv {

// Reading a larger file would take longer than its size and its time are worth doubting.
constexpr uint64_t k_largest_always_read = 16 << 20;

Stamp entry_at(const std::string& path);
// Whether the two are one file, or a file and an untouched copy of it.
bool are_same_file(const std::string& first, const std::string& second);

// With its mode and its time. `to` is never seen half written.
void copy_file(const std::string& from, const std::string& to);
// A hard link, which takes no space; a copy where none can be made.
void link_or_copy(const std::string& from, const std::string& to);
// Also from one disk to another.
void move_file(const std::string& from, const std::string& to);

// Writes through a link. On a full disk it writes over the old content, which needs no more room.
void rewrite_file(const std::string& real_path, std::string_view content);

// Holds some space for an undo on a full disk, as far as there is any. The undo removes the file.
void reserve_space(const std::string& path, uint64_t bytes = 0);

} // namespace cuenv
