#include "host/process.hpp"

#include "util/addresses.hpp"
#include "util/descriptor.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/unicode.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <utility>

namespace cuenv {
namespace {

constexpr int k_report_fd = 3;
constexpr int k_passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                               SIGUSR2, SIGALRM, SIGCONT, SIGXCPU};

[[noreturn]] void throw_cannot_start(const std::string& what)
{
  throw failure(sformat("cannot start {}: {}", what, strerror(errno)),
                "check your limits on processes and open files with `ulimit -a`");
}

// Both ends lie above the descriptors that a child is given.
struct Pipe {
  Pipe()
  {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
      throw_cannot_start("a child process");
    }
    const Descriptor low_read(ends[0]);
    const Descriptor low_write(ends[1]);
    read = Descriptor(fcntl(ends[0], F_DUPFD_CLOEXEC, k_report_fd + 1));
    write = Descriptor(fcntl(ends[1], F_DUPFD_CLOEXEC, k_report_fd + 1));
  }

  Descriptor read;
  Descriptor write;
};

// Makes children waitable and holds back the signals to be passed on, until the end of the scope.
class SignalScope {
public:
  explicit SignalScope(Child::Output output)
  {
    sigemptyset(&m_held);
    sigaddset(&m_held, SIGCHLD);
    for (const int signal : k_passed_on) {
      if (output == Child::Output::inherited) {
        sigaddset(&m_held, signal);
      }
    }
    struct sigaction standard{};
    standard.sa_handler = SIG_DFL;
    sigaction(SIGCHLD, &standard, &m_child_action);
    sigprocmask(SIG_BLOCK, &m_held, &m_mask);
  }
  SignalScope(const SignalScope&) = delete;
  SignalScope& operator=(const SignalScope&) = delete;
  ~SignalScope()
  {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    const timespec at_once{};
    sigtimedwait(&child, nullptr, &at_once); // a blocked SIGCHLD would survive a later exec
    restore();
  }

  void restore() const
  {
    sigaction(SIGCHLD, &m_child_action, nullptr);
    sigprocmask(SIG_SETMASK, &m_mask, nullptr);
  }
  const sigset_t& held() const { return m_held; }

private:
  sigset_t m_held{};
  sigset_t m_mask{};
  struct sigaction m_child_action{};
};

std::vector<char*> pointers(const Strings& strings)
{
  std::vector<char*> list =
      mapped(strings, [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  list.push_back(nullptr);
  return list;
}

int file_with(std::string_view content)
{
  const int fd = memfd_create("input", MFD_CLOEXEC);
  write_all(fd, content);
  lseek(fd, 0, SEEK_SET);
  return fd;
}

[[noreturn]] void become(const Child& child, pid_t parent, int output_fd, int report_fd)
{
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) {
    _exit(125);
  }
  if (child.output == Child::Output::captured) {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    dup2(report_fd, k_report_fd);
  }
  if (child.output != Child::Output::inherited) {
    dup2(output_fd, STDERR_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(child.input.empty() ? open("/dev/null", O_RDONLY) : file_with(child.input), STDIN_FILENO);
  }
  if (child.has_own_session) {
    setsid();
  }
  if (!child.directory.empty() && chdir(child.directory.c_str()) != 0) {
    write_all(STDERR_FILENO, sformat("cannot enter {}: {}\n", child.directory, strerror(errno)));
    _exit(126);
  }
  try {
    exec(child.program, child.arguments, child.environment);
  } catch (const Error& error) {
    write_all(STDERR_FILENO, with_controls_escaped(sformat("{}\n", error.what())));
    _exit(error.kind() == Error::Kind::not_found ? 127 : 126);
  }
}

bool reap(pid_t pid, Exit& exit)
{
  int status = 0;
  if (waitpid(pid, &status, WNOHANG) != pid) {
    return false;
  }
  exit.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return true;
}

time_t seconds_now()
{
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec;
}

// Appends what is ready on `stream`, which is switched off at its end. Returns how much that is.
size_t drain(pollfd& stream, std::string& text)
{
  char buffer[4096];
  const ssize_t count = stream.revents != 0 ? read(stream.fd, buffer, sizeof(buffer)) : -1;
  if (count == 0) {
    stream.fd = -1;
  }
  const size_t length = count > 0 ? static_cast<size_t>(count) : 0;
  text.append(buffer, length);
  return length;
}

// Shows the whole lines at the start of `output`, and takes them out of it.
void relay_lines(std::string& output)
{
  const size_t length = output.find_last_of("\r\n") + 1;
  std::string lines;
  for (const std::string& line : words(std::string_view(output).substr(0, length), "\r\n")) {
    lines += line + "\n";
  }
  write_all(STDERR_FILENO, with_controls_escaped(without_secrets(lines)));
  output.erase(0, length);
}

Exit supervise(const Child& child, pid_t pid, int output_fd, int report_fd)
{
  Exit exit;
  pollfd streams[] = {{output_fd, POLLIN, 0}, {report_fd, POLLIN, 0}};
  std::string reports;
  time_t last_heard = seconds_now();
  time_t last_awake = last_heard;
  size_t unreported = 0; // bytes of output since the last report
  // The streams may stay open in a grandchild, so their end is not the child's end.
  for (bool ended = false, is_quiet = false; !ended || !is_quiet;) {
    ended = ended || reap(pid, exit);
    if (ended && child.has_own_session) {
      kill(-pid, SIGKILL);
    }
    const bool are_open = streams[0].fd >= 0 || streams[1].fd >= 0;
    const int wait_ms = are_open ? 100 : 1;
    is_quiet = poll(streams, 2, ended ? 0 : wait_ms) <= 0;
    unreported += drain(streams[0], exit.output);
    if (child.output == Child::Output::to_stderr) {
      relay_lines(exit.output.append(ended && is_quiet ? "\n" : ""));
    }
    exit.output.erase(0, exit.output.size() - std::min(exit.output.size(), child.output_kept));
    if (drain(streams[1], reports) > 0) {
      last_heard = seconds_now();
      unreported = 0;
    }
    if (child.most_output > 0 && unreported > child.most_output) {
      exit.flooded = true;
      if (ended) {
        break;
      }
      kill(pid, SIGKILL);
    }
    for (size_t end = 0; (end = reports.find('\n')) != std::string::npos;) {
      if (child.on_report) {
        child.on_report(std::string_view(reports).substr(0, end));
      }
      reports.erase(0, end + 1);
    }
    // A longer gap means that this process was stopped, and the child most likely with it.
    const time_t now = seconds_now();
    const time_t gap = now - std::exchange(last_awake, now);
    last_heard = std::min(now, last_heard + (gap > 1 ? gap : 0));
    const time_t late = now - last_heard - child.patience_seconds;
    if (child.patience_seconds > 0 && late > 0 && !ended) {
      exit.timed_out = true;
      kill(pid, SIGKILL);
    }
    if (child.patience_seconds > 0 && late > 3) {
      break; // a process stuck in a device driver cannot be killed
    }
  }
  return exit;
}

// A signal does not say whether it was sent to this process or to its whole group, as a terminal's
// and a scheduler's are. A further member of the group, which only collects signals, can tell.
class Witness {
public:
  Witness() : m_pid(fork())
  {
    if (m_pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close_range(0, ~0U, 0);
      while (getppid() > 1) {
        pause();
      }
      _exit(0);
    }
  }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness()
  {
    if (m_pid > 0) {
      kill(m_pid, SIGKILL);
      waitpid(m_pid, nullptr, 0);
    }
  }

  bool has_received(int signal) const
  {
    poll(nullptr, 0, 10); // the members are signalled one after another
    const std::string status = read_file_now(sformat("/proc/{}/status", m_pid)).value_or("");
    return (strtoull(std::string(after(status, "ShdPnd:")).c_str(), nullptr, 16) >> (signal - 1)
            & 1)
           != 0;
  }

private:
  pid_t m_pid;
};

Exit wait_passing_signals(pid_t pid, const SignalScope& signals, std::optional<Witness>& witness)
{
  Exit exit;
  while (!reap(pid, exit)) {
    const int signal = sigwaitinfo(&signals.held(), nullptr);
    if (signal <= 0 || signal == SIGCHLD) {
      continue;
    }
    const bool reached_the_group = witness && witness->has_received(signal);
    if (!reached_the_group || getpgid(pid) != getpgrp()) {
      kill(pid, signal);
    }
    if (reached_the_group) {
      witness.emplace();
    }
  }
  return exit;
}

} // namespace

std::string Exit::describe() const
{
  if (timed_out) {
    return "did not answer in time";
  }
  if (signal != 0) {
    const char* name = sigabbrev_np(signal);
    return name ? sformat("was killed by SIG{}", name) : sformat("was killed by signal {}", signal);
  }
  return sformat("exited with status {}", code);
}

std::string Exit::last_line() const
{
  const Strings lines = words(output, "\r\n");
  return lines.empty() ? "" : lines.back();
}

Exit run_child(const Child& child)
{
  const SignalScope signals(child.output);
  std::optional<Witness> witness;
  if (child.output == Child::Output::inherited) {
    witness.emplace();
  }
  Pipe output;
  Pipe report;
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) {
    throw_cannot_start(child.program);
  }
  if (pid == 0) {
    signals.restore();
    become(child, parent, output.write.get(), report.write.get());
  }
  output.write = {};
  report.write = {};
  return child.output == Child::Output::inherited
             ? wait_passing_signals(pid, signals, witness)
             : supervise(child, pid, output.read.get(), report.read.get());
}

void exec(const std::string& program, const Strings& arguments, const Environment& environment)
{
  const Strings entries = environment.entries();
  execve(program.c_str(), pointers(arguments).data(), pointers(entries).data());
  int error = errno;
  if (error == ENOEXEC
      && read_file_now(program, 256).value_or("").find('\0') == std::string::npos) {
    Strings through_shell = arguments;
    through_shell[0] = program;
    through_shell.insert(through_shell.begin(), "/bin/sh");
    execve("/bin/sh", pointers(through_shell).data(), pointers(entries).data());
    error = errno;
  }
  throw Error(error == ENOENT ? Error::Kind::not_found : Error::Kind::not_executable,
              sformat("cannot run {}: {}", program, strerror(error)),
              "check that it is a program for this machine and that its interpreter exists");
}

std::string find_program(Host& host, const std::string& name, const Environment& environment)
{
  if (name.empty() || has(name, "/")) {
    return host.exists(name) ? name : "";
  }
  std::string denied;
  std::string path = environment.get("PATH").value_or("/bin:/usr/bin");
  if (path.empty()) {
    path = "."; // like any empty entry
  }
  for (const std::string& directory : split(path, ":")) {
    std::string candidate = path_join(directory.empty() ? "." : directory, name);
    if (host.is_executable(candidate)) {
      return candidate;
    }
    if (denied.empty() && host.is_file(candidate)) {
      denied = candidate;
    }
  }
  return denied;
}

} // namespace cuenv
