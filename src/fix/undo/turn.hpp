#pragma once

#include "util/descriptor.hpp"

#include <functional>

namespace cuenv {

// The right to change an environment, or a project that has none. Its lock lies in that directory
// while it is held, so it binds every fix, whatever its variables and its machine.
class Turn {
public:
  // Calls `on_wait` if another has it.
  Turn(const std::string& directory, const std::function<void()>& on_wait);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

private:
  std::string m_path;
  Descriptor m_lock;
};

} // namespace cuenv
