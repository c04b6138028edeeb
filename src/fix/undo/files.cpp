#include "fix/undo/files.hpp"

#include "util/error.hpp"
#include "util/write.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

namespace cuenv {
namespace {

bool copy_content(const std::string& from, const std::string& to, mode_t mode)
{
  const Descriptor source = open_regular(from);
  const Descriptor copy(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  ssize_t count = source && copy ? 1 : -1;
  while (count > 0) {
    count = sendfile(copy.get(), source.get(), nullptr, size_t{1} << 30);
  }
  return count == 0 && fchmod(copy.get(), mode & ALLPERMS) == 0;
}

} // namespace

Stamp entry_at(const std::string& path)
{
  return stamp_now(path, FinalLink::kept);
}

bool are_same_file(const std::string& first, const std::string& second)
{
  const Stamp a = entry_at(first);
  const Stamp b = entry_at(second);
  if (a.is_link() || b.is_link()) {
    return link_text(first) == link_text(second);
  }
  if (!a.is_file() || !b.is_file() || a.size != b.size || a.modified_ns != b.modified_ns) {
    return false;
  }
  return (a.device == b.device && a.inode == b.inode) || a.size > k_largest_always_read
         || read_file_now(first) == read_file_now(second);
}

void copy_file(const std::string& from, const std::string& to)
{
  constexpr int64_t k_nanoseconds = 1'000'000'000;
  const Stamp stamp = entry_at(from);
  const timespec time{stamp.modified_ns / k_nanoseconds, stamp.modified_ns % k_nanoseconds};
  const timespec times[] = {time, time};
  const TemporaryTree copy(path_join(dir_name(to), ".cuenv-copy"));
  const char* aside = copy.path().c_str();
  unlink(aside);
  const bool is_copied = stamp.is_link() ? symlink(link_text(from).c_str(), aside) == 0
                                         : copy_content(from, copy.path(), stamp.mode);
  if (!is_copied || utimensat(AT_FDCWD, aside, times, AT_SYMLINK_NOFOLLOW) != 0
      || rename(aside, to.c_str()) != 0) {
    throw_cannot("copy " + from + " to", to);
  }
}

void link_or_copy(const std::string& from, const std::string& to)
{
  if (link(from.c_str(), to.c_str()) != 0) {
    copy_file(from, to);
  }
}

void move_file(const std::string& from, const std::string& to)
{
  if (rename(from.c_str(), to.c_str()) == 0) {
    return;
  }
  if (errno != EXDEV) {
    throw_cannot("move " + from + " to", to);
  }
  copy_file(from, to);
  remove_tree(from);
}

void rewrite_file(const std::string& real_path, std::string_view content)
{
  try {
    write_file(real_path, content);
  } catch (const Error&) {
    const Descriptor file(open(real_path.c_str(), O_WRONLY | O_CLOEXEC));
    const auto size = static_cast<off_t>(content.size());
    // With its blocks set aside first, the write cannot stop half way.
    if (!file || posix_fallocate(file.get(), 0, size) != 0 || !write_all(file.get(), content)
        || ftruncate(file.get(), size) != 0) {
      throw;
    }
  }
}

void reserve_space(const std::string& path, uint64_t bytes)
{
  constexpr uint64_t k_for_new_folders = 256 << 10;
  // Going past `ulimit -f` would raise a signal.
  rlimit largest{};
  getrlimit(RLIMIT_FSIZE, &largest);
  const uint64_t size = std::min<uint64_t>(bytes + k_for_new_folders, largest.rlim_cur);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  posix_fallocate(file.get(), 0, static_cast<off_t>(size));
}

} // namespace cuenv
