#include "util/disk.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#ifdef SYS_openat2
#include <linux/openat2.h>
#endif

#include <cerrno>
#include <climits>
#include <memory>

namespace cuenv {
namespace {

int64_t nanoseconds(const timespec& time)
{
  constexpr uint64_t k_second = 1'000'000'000;
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * k_second
                              + static_cast<uint64_t>(time.tv_nsec));
}

} // namespace

bool Stamp::is_file() const
{
  return S_ISREG(mode);
}

bool Stamp::is_directory() const
{
  return S_ISDIR(mode);
}

bool Stamp::is_link() const
{
  return S_ISLNK(mode);
}

std::string_view Stamp::bytes() const
{
  static_assert(std::has_unique_object_representations_v<Stamp>);
  return {reinterpret_cast<const char*>(this), sizeof(*this)};
}

Stamp stamp_now(const std::string& path, FinalLink final_link)
{
  return stamp_below(AT_FDCWD, path.c_str(), final_link);
}

Stamp stamp_below(int directory, const char* path, FinalLink final_link)
{
  struct stat info{};
  const int flags = final_link == FinalLink::followed ? 0 : AT_SYMLINK_NOFOLLOW;
  if (fstatat(directory, path, &info, flags) != 0) {
    return {.error = errno};
  }
  return {info.st_dev,
          info.st_ino,
          static_cast<uint64_t>(info.st_size),
          nanoseconds(info.st_mtim),
          nanoseconds(info.st_ctim),
          info.st_mode,
          info.st_uid,
          info.st_gid};
}

Descriptor open_for_lookups(const std::string& directory)
{
  return Descriptor(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

bool is_directory_without_links(const std::string& path)
{
#ifdef SYS_openat2
  // No directory can be opened for writing, so the error is the answer and nothing has to be
  // closed.
  const open_how how{.flags = O_WRONLY | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof(how)) < 0 && errno == EISDIR;
#else
  return false;
#endif
}

std::string link_text(const std::string& path)
{
  char buffer[PATH_MAX];
  const ssize_t size = readlink(path.c_str(), buffer, sizeof(buffer));
  return {buffer, size < 0 ? 0 : static_cast<size_t>(size)};
}

Strings list_directory_now(const std::string& directory)
{
  Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(directory.c_str()), closedir);
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
    if (!is_one_of(entry->d_name, {".", ".."})) {
      names.emplace_back(entry->d_name);
    }
  }
  std::ranges::sort(names);
  return names;
}

uint64_t disk_usage(const std::string& path)
{
  const Stamp stamp = stamp_now(path, FinalLink::kept);
  if (!stamp.is_directory()) {
    return stamp.is_file() ? stamp.size : 0;
  }
  uint64_t total = 0;
  for (const std::string& name : list_directory_now(path)) {
    total += disk_usage(path_join(path, name));
  }
  return total;
}

std::optional<std::string> read_opened(const Descriptor& file, size_t limit)
{
  if (!file) {
    return std::nullopt;
  }
  std::string content;
  char buffer[16384];
  while (content.size() < limit) {
    const ssize_t count =
        read(file.get(), buffer, std::min(sizeof(buffer), limit - content.size()));
    if (count > 0) {
      content.append(buffer, static_cast<size_t>(count));
    } else if (count == 0) {
      break;
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return content;
}

std::optional<std::string> read_file_now(const std::string& path, size_t limit)
{
  return read_opened(open_regular(path), limit);
}

std::string read_kernel_file(const std::string& path)
{
  char buffer[4096];
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  const ssize_t size = file ? read(file.get(), buffer, sizeof(buffer)) : 0;
  return {buffer, size < 0 ? 0 : static_cast<size_t>(size)};
}

MappedFile::MappedFile(const Descriptor& file)
{
  struct stat info{};
  if (!file || fstat(file.get(), &info) != 0) {
    m_error = errno;
  } else if (const auto size = static_cast<size_t>(info.st_size); size > 0) {
    void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (address == MAP_FAILED) {
      m_error = errno;
    } else {
      m_address = address;
      m_size = size;
    }
  }
}

void MappedFile::release_pages() const
{
  if (m_address) {
    madvise(m_address, m_size, MADV_DONTNEED);
  }
}

MappedFile::~MappedFile()
{
  if (m_address) {
    munmap(m_address, m_size);
  }
}

} // namespace cuenv
