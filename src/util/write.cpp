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
  make_directories(dir_name(path));
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600));
  if (!file) {
    throw_cannot("create", path);
  }
  while (flock(file.get(), LOCK_EX | (if_taken == IfTaken::wait ? 0 : LOCK_NB)) != 0) {
    if (errno == EWOULDBLOCK) {
      return {};
    }
    if (errno != EINTR) {
      break;
    }
  }
  return file;
}

TemporaryTree::~TemporaryTree()
{
  try_remove_tree(m_path);
}

} // namespace cuenv
