#include "util/file_lock.hpp"

#include "util/disk.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <thread>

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

} // namespace

// flock has no time limit of its own, so it is asked again and again.
Descriptor lock_file(const std::string& path, std::chrono::seconds patience)
{
  constexpr std::chrono::milliseconds k_longest_pause(100);
  Descriptor file = open_lock_file(path);
  const auto started = std::chrono::steady_clock::now();
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    const auto waited = std::chrono::steady_clock::now() - started;
    if (waited >= patience || (waited > k_longest_pause && !stopped_holder_of(path).empty())) {
      return {};
    }
    std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 16, k_longest_pause));
  }
  return file;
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
