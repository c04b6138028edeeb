#include "util/write.hpp"

#include "util/disk.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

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

// Interrupts a blocking call once a second, since flock has no time limit of its own. At the end of
// the scope the signal is as it was, for a command to inherit.
class Ticker {
public:
  Ticker()
  {
    struct sigaction interrupt{};
    interrupt.sa_handler = [](int) {};
    sigaction(SIGRTMAX, &interrupt, &m_action);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGRTMAX);
    sigprocmask(SIG_UNBLOCK, &only, &m_mask);
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGRTMAX;
    const itimerspec each_second{{1, 0}, {1, 0}};
    m_has_timer = timer_create(CLOCK_MONOTONIC, &event, &m_timer) == 0;
    if (m_has_timer) {
      timer_settime(m_timer, 0, &each_second, nullptr);
    }
  }

  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;

  ~Ticker()
  {
    if (m_has_timer) {
      timer_delete(m_timer);
    }
    sigprocmask(SIG_SETMASK, &m_mask, nullptr);
    sigaction(SIGRTMAX, &m_action, nullptr);
  }

private:
  struct sigaction m_action{};
  sigset_t m_mask{};
  timer_t m_timer{};
  bool m_has_timer = false;
};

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

Descriptor lock_file_within(const std::string& path, int seconds)
{
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  Descriptor file = open_lock_file(path);
  const Ticker ticker;
  while (flock(file.get(), LOCK_EX) != 0 && errno == EINTR) {
    if (std::chrono::steady_clock::now() > deadline) {
      return {};
    }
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
