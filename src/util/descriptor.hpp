#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>

namespace cuenv {

// Owns a file descriptor.
class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int fd) : m_fd(fd) {}
  Descriptor(Descriptor&& other) noexcept : m_fd(std::exchange(other.m_fd, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept
  {
    std::swap(m_fd, other.m_fd);
    return *this;
  }
  ~Descriptor()
  {
    if (m_fd >= 0) {
      close(m_fd);
    }
  }

  int get() const { return m_fd; }
  explicit operator bool() const { return m_fd >= 0; }

private:
  int m_fd = -1;
};

// Opens a regular file for reading. Anything else, a FIFO included, fails at once.
Descriptor open_regular(const std::string& path);
bool write_all(int fd, std::string_view content);

} // namespace cuenv
