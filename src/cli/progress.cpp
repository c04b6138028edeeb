// The line is drawn by a thread, since the work may be one long call, such as a read from a slow
// file system. It is a plain pthread: std::thread fails in a static program before glibc 2.34.

#include "cli/progress.hpp"

#include "cli/output.hpp"
#include "util/format.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace cuenv {
namespace {

constexpr std::chrono::seconds k_quiet_time(1);
constexpr int k_milliseconds_between_draws = 100;
constexpr std::string_view k_erase_line = "\r\x1b[K";

// A job in the background would write over what the user types.
bool has_the_terminal()
{
  return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

} // namespace

Progress::Progress(std::string_view work)
{
  const char* terminal = getenv("TERM");
  if (!is_terminal(Stream::err) || (terminal && std::string_view(terminal) == "dumb")) {
    return;
  }
  show(work);
  m_stop = Descriptor(eventfd(0, EFD_CLOEXEC));
  // Signals are for the main thread, and a new thread inherits the mask.
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  const auto start = [](void* self) -> void* {
    static_cast<Progress*>(self)->keep_drawing();
    return nullptr;
  };
  if (m_stop && pthread_create(&m_thread, nullptr, start, this) != 0) {
    m_stop = {};
  }
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

Progress::~Progress()
{
  if (m_stop) {
    eventfd_write(m_stop.get(), 1);
    pthread_join(m_thread, nullptr);
  }
  hide();
}

void Progress::show(std::string_view work)
{
  const std::lock_guard lock(m_mutex);
  if (m_work.empty()) {
    m_since = std::chrono::steady_clock::now();
  }
  m_work = work;
}

void Progress::hide()
{
  const std::lock_guard lock(m_mutex);
  m_work.clear();
  if (!m_drawn.empty() && has_the_terminal()) {
    print_as_it_is(Stream::err, k_erase_line);
  }
  m_drawn.clear();
}

void Progress::show_stage(const std::string& stage, const std::string& device)
{
  show(device.starts_with('-') ? "starting the driver"
                               : sformat("testing GPU {}: {}", device, stage));
}

void Progress::keep_drawing()
{
  pollfd stop{.fd = m_stop.get(), .events = POLLIN};
  while (poll(&stop, 1, k_milliseconds_between_draws) <= 0) {
    draw();
  }
}

void Progress::draw()
{
  const std::lock_guard lock(m_mutex);
  const auto lasted =
      std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - m_since);
  if (m_work.empty() || lasted < k_quiet_time || !has_the_terminal()) {
    return;
  }
  std::string line = sformat("cuenv: {} ({} s)", m_work, lasted.count());
  // A line that the terminal has to break could not be erased.
  if (const size_t width = Style(Stream::err).width(); width > 0 && line.size() >= width) {
    line.resize(width - 1);
  }
  if (line != m_drawn) {
    print_as_it_is(Stream::err, std::string(k_erase_line) + fit_to_show(line));
    m_drawn = line;
  }
}

} // namespace cuenv
