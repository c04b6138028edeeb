#pragma once

#include "plan/intent.hpp"

namespace cuenv {

// What a job's own scripts do to the variables that the driver reads. The job is judged by its own
// values, whatever the shell has that starts it.
struct DriverVariables {
  enum class Devices {
    untouched,
    chosen,       // CUDA_VISIBLE_DEVICES gets the value among the changes
    hidden,       // that variable is set to none
    may_be_shown, // they are all hidden, and that is changed in a way unknown
  };

  static DriverVariables of(const Intent& intent);

  Environment::Changes changes;
  Devices devices = Devices::untouched;
  std::string script; // the one that does so to the devices, in words
};

} // namespace cuenv
