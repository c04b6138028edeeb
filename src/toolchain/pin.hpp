#pragma once

#include "toolchain/lock.hpp"
#include "util/format.hpp"

namespace cuenv {

// What a toolchain has to be, and what makes one better than another.
struct Pin {
  std::optional<VersionSpec> cuda;
  std::optional<VersionSpec> cudnn;
  std::string cuda_root;
  std::string cudnn_root;
  bool needs_cudnn = false; // otherwise CUDA alone will do where no cuDNN fits
  bool needs_compiler = false;
  bool is_for_building = false;   // it needs one, or the command evidently builds CUDA code
  std::vector<int> architectures; // the compute capabilities that builds target

  Strings needed;     // the sonames that the command asks for
  std::string leader; // the module whose build completed the pin, if one did
  Version preferred_cuda;
  Version least_cudnn;
  Version driver;     // unknown where there is none
  int capability = 0; // of the first GPU, where that has been looked for
  // The command loads its own libraries, whatever the path says.
  bool is_bound_to_environment = false;
  std::optional<LockEntry> locked; // an installation that holds its builds is preferred

  bool wants_cuda() const
  {
    return cuda || !cuda_root.empty() || wants_cudnn() || !needed.empty() || needs_compiler;
  }
  bool wants_cudnn() const { return cudnn || !cudnn_root.empty(); }
  // "CUDA 11.8 with cuDNN >=8.6,<9".
  std::string describe() const
  {
    return sformat("CUDA{}{}{}", cuda ? " " + cuda->text() : "",
                   needs_compiler ? " and its nvcc" : "",
                   cudnn ? " with cuDNN " + cudnn->text() : "");
  }
};

} // namespace cuenv
