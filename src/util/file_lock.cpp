#include "util/file_lock.hpp"

#include "util/disk.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace cuenv {
namespace {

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

  bool is_running() const { return m_has_timer; }

private:
  struct sigaction m_action{};
  sigset_t m_mask{};
  timer_t m_timer{};
  bool m_has_timer = false;
};

// The ID of the process that holds the lock, if it is on this machine and stopped; else empty.
std::string stopped_holder_of(const std::string& path)
{
  const std::string inode = sformat(":{}", stamp_now(path).inode);
  for (const std::string& line : words(read_file_now("/proc/locks").value_or(""), "\n")) {
    // As in "1: FLOCK ADVISORY WRITE 4242 fe:00:1234 0 EOF". A waiter's line has "->" in front.
    const Strings fields = words(line);
    if (fields.size() > 5 && fields[1] == "FLOCK" && fields[5].ends_with(inode)
        && has(read_kernel_file(sformat("/proc/{}/status", fields[4])), "State:\tT")) {
      return fields[4];
    }
  }
  return {};
}

// False only if another process has the lock, or a signal has ended the wait for it.
bool acquire(const Descriptor& file, int flags)
{
  return flock(file.get(), LOCK_EX | flags) == 0 || (errno != EWOULDBLOCK && errno != EINTR);
}

} // namespace

Descriptor lock_file(const std::string& path, std::chrono::seconds patience)
{
  Descriptor file = open_lock_file(path);
  if (acquire(file, LOCK_NB)) {
    return file;
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const Ticker ticker;
  while (ticker.is_running() && std::chrono::steady_clock::now() < deadline) {
    if (acquire(file, 0)) {
      return file;
    }
    if (!stopped_holder_of(path).empty()) {
      break;
    }
  }
  return {};
}

Descriptor expect_lock(const std::string& path, const std::string& rival)
{
  if (Descriptor lock = lock_file(path, std::chrono::hours(1))) {
    return lock;
  }
  if (const std::string holder = stopped_holder_of(path); !holder.empty()) {
    throw failure(sformat("{} is under way, but its process {} has been stopped", rival, holder),
                  sformat("let it go on with `fg` in its terminal, or end it with `kill -9 {}`; "
                          "then try again",
                          holder));
  }
  throw failure(sformat("{} still holds {}", rival, path),
                "try again once it has ended; it may be on another machine that shares this file");
}

} // namespace cuenv
