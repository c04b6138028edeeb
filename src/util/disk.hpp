#pragma once

#include "util/descriptor.hpp"
#include "util/path.hpp"

// Looks at this machine's own files, now, and remembers nothing. That suits /proc and what cuenv
// itself writes. All that a verdict rests on is read through a Host instead.

namespace cuenv {

// What stat says of a path.
struct Stamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
  uint32_t mode = 0;
  uint32_t owner = 0;
  uint32_t group = 0;
  int32_t error = 0; // errno, when there is nothing at the path

  bool operator==(const Stamp&) const = default;
  bool exists() const { return error == 0; }
  bool is_file() const;
  bool is_directory() const;
  bool is_link() const;
  std::string_view bytes() const;
};

constexpr int k_most_links = 40; // in one path, by the kernel's own limit

// What to do with a link at the end of a path.
enum class FinalLink { followed, kept };

Stamp stamp_now(const std::string& path, FinalLink final_link = FinalLink::followed);
// The same for a path that is relative to an open directory.
Stamp stamp_below(int directory, const char* path, FinalLink final_link);
// A directory, opened only for paths to be looked up in it.
Descriptor open_for_lookups(const std::string& directory);
// Whether no part of a directory's path is a link, in one call. False on kernels before 5.6.
bool is_directory_without_links(const std::string& path);

// Where a link points; empty for anything else.
std::string link_text(const std::string& path);
// The names in a directory, sorted; none if it cannot be read.
Strings list_directory_now(const std::string& directory);
// The bytes in all files below `path`.
uint64_t disk_usage(const std::string& path);

constexpr size_t k_largest_text = size_t{64} << 20;
// The first `limit` bytes of a file; nothing, with errno set, if it is not open or cannot be read.
std::optional<std::string> read_opened(const Descriptor& file, size_t limit);
std::optional<std::string> read_file_now(const std::string& path, size_t limit = k_largest_text);

// A file of up to one page in /proc, which comes whole in one read. Empty if it cannot be read.
std::string read_kernel_file(const std::string& path);

// A regular file, mapped read-only. It is empty if the file is, or if `error` is set.
class MappedFile {
public:
  // If `file` is not open, errno has to say why.
  explicit MappedFile(const Descriptor& file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(m_address), m_size}; }
  int error() const { return m_error; }
  // Takes what has been read out of the process's memory. It is read again when it is next needed.
  void release_pages() const;

private:
  void* m_address = nullptr;
  size_t m_size = 0;
  int m_error = 0;
};

} // namespace cuenv
