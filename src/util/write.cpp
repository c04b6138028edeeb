#include "util/write.hpp"

#include "util/disk.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>

namespace cuenv {
namespace {

constexpr std::string_view k_unfinished = ".cuenv-unfinished-";

mode_t less_umask(mode_t mode)
{
  const mode_t mask = umask(0);
  umask(mask);
  return mode & ~mask;
}

bool rename_without_replacing(const std::string& from, const std::string& to)
{
  if (link(from.c_str(), to.c_str()) == 0) {
    return true;
  }
  // Some file systems have no hard links.
  return errno != EEXIST
         && renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

// A new file, and its path. It is locked while it is being written, which tells it from one whose
// writer was killed.
std::pair<std::string, Descriptor> begin_file_beside(const std::string& path)
{
  constexpr int k_attempts = 16;
  for (int attempt = 1;; ++attempt) {
    std::string aside = sformat("{}XXXXXX", path_join(dir_name(path), k_unfinished));
    Descriptor file(mkostemp(aside.data(), O_CLOEXEC));
    if (!file) {
      throw_cannot("write", path);
    }
    // Until it is locked, another process may take it for a leftover.
    const bool is_being_removed = flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if ((!is_being_removed && stamp_now(aside).exists()) || attempt == k_attempts) {
      return {std::move(aside), std::move(file)};
    }
  }
}

bool set_access(const Descriptor& file, const std::string& path, const WriteOptions& options)
{
  if (options.is_private) {
    return true; // as it was created
  }
  const Stamp replaced = stamp_now(path);
  if (!replaced.is_file() || options.executable) {
    return fchmod(file.get(), less_umask(options.executable ? 0777 : 0666)) == 0;
  }
  const bool has_same_group = fchown(file.get(), geteuid(), replaced.group) == 0;
  return fchmod(file.get(), replaced.mode & (has_same_group ? ALLPERMS : S_IRWXU | S_IRWXO)) == 0;
}

} // namespace

void throw_cannot(std::string_view action, const std::string& path)
{
  const int error = errno;
  const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw failure(sformat("cannot {} {}: {}", action, path, strerror(error)),
                is_full ? "free some space there and try again"
                        : "check that the directory exists and that you may write to it");
}

void make_directories(const std::string& path)
{
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) {
    errno = error.value();
    throw_cannot("create", path);
  }
}

void make_private_directory(const std::string& path)
{
  make_directories(path);
  chmod(path.c_str(), S_IRWXU); // which a file system without modes refuses
}

std::string make_unique_directory(const std::string& prefix)
{
  make_directories(dir_name(prefix));
  std::string path = prefix + "XXXXXX";
  if (!mkdtemp(path.data()) || chmod(path.c_str(), less_umask(0755)) != 0) {
    throw_cannot("create a directory in", dir_name(prefix));
  }
  return path;
}

void make_link(const std::string& target, const std::string& path)
{
  make_directories(dir_name(path));
  if (symlink(target.c_str(), path.c_str()) != 0) {
    throw_cannot("create", path);
  }
}

void remove_tree(const std::string& path)
{
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    errno = error.value();
    throw_cannot("remove", path);
  }
}

void write_file(const std::string& path, std::string_view content, WriteOptions options)
{
  make_directories(dir_name(path));
  if (options.durable) {
    remove_unfinished_files(dir_name(path));
  }
  const auto [aside, file] = begin_file_beside(path);
  const TemporaryTree cleanup(aside);
  if (!set_access(file, path, options) || !write_all(file.get(), content)
      || (options.durable && fsync(file.get()) != 0)
      || !(options.replace ? rename(aside.c_str(), path.c_str()) == 0
                           : rename_without_replacing(aside, path))) {
    throw_cannot("write", path);
  }
}

std::string unused_path(const std::string& path)
{
  std::string candidate = path;
  for (int number = 2; stamp_now(candidate, FinalLink::kept).exists(); ++number) {
    candidate = sformat("{}-{}", path, number);
  }
  return candidate;
}

uint64_t remove_unfinished_files(const std::string& directory)
{
  constexpr int64_t k_second = 1'000'000'000;
  constexpr int64_t k_longest_write_seconds = 3600;
  uint64_t freed = 0;
  for (const std::string& name : list_directory_now(directory)) {
    const std::string path = path_join(directory, name);
    const Stamp stamp = name.starts_with(k_unfinished) ? stamp_now(path, FinalLink::kept) : Stamp();
    if (!stamp.is_file() || stamp.owner != geteuid()) {
      continue;
    }
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
    // On a file system without locks, only its age tells.
    const bool is_old = time(nullptr) - stamp.modified_ns / k_second > k_longest_write_seconds;
    const bool is_abandoned =
        flock(file.get(), LOCK_EX | LOCK_NB) == 0 || (errno != EWOULDBLOCK && is_old);
    freed += is_abandoned && unlink(path.c_str()) == 0 ? stamp.size : 0;
  }
  return freed;
}

void open_to_all(const std::string& path)
{
  const Stamp stamp = stamp_now(path, FinalLink::kept);
  const mode_t wanted = (stamp.mode & S_IXUSR) != 0 ? 0055 : 0044;
  if (!stamp.is_link() && (stamp.mode & wanted) != wanted
      && chmod(path.c_str(), (stamp.mode & ALLPERMS) | wanted) != 0) {
    throw_cannot("set the mode of", path);
  }
  for (const std::string& name : stamp.is_directory() ? list_directory_now(path) : Strings()) {
    open_to_all(path_join(path, name));
  }
}

TemporaryTree::~TemporaryTree()
{
  std::error_code ignored;
  std::filesystem::remove_all(m_path, ignored);
}

} // namespace cuenv
