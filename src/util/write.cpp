#include "util/write.hpp"

#include "util/disk.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace cuenv {
namespace {

mode_t less_umask(mode_t mode)
{
  const mode_t mask = umask(0);
  umask(mask);
  return mode & ~mask;
}

bool try_remove_tree(const std::string& path)
{
  if (!stamp_now(path, FinalLink::kept).is_directory()) {
    return unlink(path.c_str()) == 0 || errno == ENOENT;
  }
  for (const std::string& name : list_directory_now(path)) {
    try_remove_tree(path_join(path, name));
  }
  return rmdir(path.c_str()) == 0 || errno == ENOENT;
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

Descriptor open_lock_file(const std::string& path)
{
  make_directories(dir_name(path));
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600));
  if (!file) {
    throw_cannot("create", path);
  }
  return file;
}

// False only if another process has the lock.
bool take_lock(const Descriptor& file, IfTaken if_taken)
{
  while (flock(file.get(), LOCK_EX | (if_taken == IfTaken::wait ? 0 : LOCK_NB)) != 0) {
    if (errno != EINTR) {
      return errno != EWOULDBLOCK;
    }
  }
  return true;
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
  if (stamp_now(path).is_directory()) {
    return;
  }
  if (dir_name(path) != path) {
    make_directories(dir_name(path));
  }
  if (mkdir(path.c_str(), 0777) != 0 && (errno != EEXIST || !stamp_now(path).is_directory())) {
    throw_cannot("create", path);
  }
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
  if (!try_remove_tree(path)) {
    throw_cannot("remove", path);
  }
}

void write_file(const std::string& path, std::string_view content, WriteOptions options)
{
  make_directories(dir_name(path));
  std::string aside = path_join(dir_name(path), ".cuenv-XXXXXX");
  const Descriptor file(mkostemp(aside.data(), O_CLOEXEC));
  if (!file) {
    throw_cannot("write", path);
  }
  const TemporaryTree cleanup(aside);
  if (!write_all(file.get(), content)
      || fchmod(file.get(), less_umask(options.executable ? 0777 : 0666)) != 0
      || (options.durable && fsync(file.get()) != 0)
      || !(options.replace ? rename(aside.c_str(), path.c_str()) == 0
                           : rename_without_replacing(aside, path))) {
    throw_cannot("write", path);
  }
}

Descriptor lock_file(const std::string& path, IfTaken if_taken)
{
  Descriptor file = open_lock_file(path);
  return take_lock(file, if_taken) ? std::move(file) : Descriptor();
}

Descriptor lock_file_within(const std::string& path, int seconds)
{
  constexpr auto k_pause = std::chrono::milliseconds(10);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  Descriptor file = open_lock_file(path);
  while (!take_lock(file, IfTaken::give_up)) {
    if (std::chrono::steady_clock::now() > deadline) {
      return {};
    }
    std::this_thread::sleep_for(k_pause);
  }
  return file;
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
  try_remove_tree(m_path);
}

} // namespace cuenv
