#pragma once

#include "host/host.hpp"
#include "python/interpreter.hpp"
#include "version/requirement.hpp"

namespace cuenv {

// One of NVIDIA's wheels, as a distribution asks for it.
struct RequiredWheel {
  std::string requirement; // "nvidia-cudnn-cu13==9.24.0.43"
  bool is_extra = false;   // the distribution can also take the library from elsewhere
};

// The wheel with the library `name` that `requirer` asks for, itself or through NVIDIA's
// cuda-toolkit, and that is not installed. Nothing if there is no such wheel.
std::optional<RequiredWheel> absent_wheel_for(Host& host, const Python& python,
                                              const Package& requirer, const std::string& name);

} // namespace cuenv
