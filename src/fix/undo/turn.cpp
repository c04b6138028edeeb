#include "fix/undo/turn.hpp"

#include "util/disk.hpp"
#include "util/error.hpp"
#include "util/file_lock.hpp"

#include <sys/stat.h>

namespace cuenv {
namespace {

bool is_at(const Descriptor& file, const std::string& path)
{
  struct stat info{};
  return fstat(file.get(), &info) == 0 && info.st_ino == stamp_now(path).inode;
}

} // namespace

Turn::Turn(const std::string& directory, const std::function<void()>& on_wait)
    : m_path(path_join(directory, ".cuenv-lock"))
{
  // Whoever has had the turn removes the file, and a lock on that one binds nobody.
  for (bool has_waited = false; !m_lock || !is_at(m_lock, m_path);) {
    try {
      m_lock = lock_file(m_path, {});
    } catch (const Error&) {
      m_lock = {};
      return; // the directory is another user's, or its disk is full, which an undo has to survive
    }
    if (!m_lock) {
      if (!std::exchange(has_waited, true)) {
        on_wait();
      }
      m_lock = expect_lock(m_path, "another fix");
    }
  }
}

Turn::~Turn()
{
  if (m_lock) {
    unlink(m_path.c_str());
  }
}

} // namespace cuenv
