#pragma once

#include "host/host.hpp"
#include "toolchain/discovery.hpp"

#include <functional>

namespace cuenv {

// What a toolchain has to be, and what makes one better than another.
struct Pin {
  std::optional<VersionSpec> cuda;
  std::optional<VersionSpec> cudnn;
  std::string cuda_root;
  std::string cudnn_root;
  bool needs_cudnn = false; // otherwise CUDA alone will do where no cuDNN fits

  Strings needed;     // the sonames that the command asks for
  std::string leader; // the framework whose build completed the pin, if one did
  Version preferred_cuda;
  Version least_cudnn;
  Version driver; // unknown where there is none
  bool is_bound_to_environment =
      false; // the command loads its own libraries whatever the path says
  // Set by a lock: whether an installation holds the locked builds.
  std::function<bool(const Installation&)> is_locked;

  bool wants_cuda() const { return cuda || !cuda_root.empty() || wants_cudnn() || !needed.empty(); }
  bool wants_cudnn() const { return cudnn || !cudnn_root.empty(); }
  // "CUDA 11.8 with cuDNN >=8.6,<9".
  std::string describe() const;
};

struct Toolchain {
  // The toolchain's file for `name`; empty if it has none.
  std::string library(Host& host, const std::string& name) const;
  // The part that a library of this name belongs to; CUDA if there is no cuDNN.
  const Installation& part_for(std::string_view name) const;
  // CUDA, then cuDNN if there is one.
  std::vector<const Installation*> parts() const;
  // The sonames in `needed` that it lacks.
  Strings lacks(Host& host, const Strings& needed) const;

  const Installation* cuda = nullptr;
  const Installation* cudnn = nullptr;
  Tools tools; // CUDA's own, and what it borrows
  bool borrows_tools = false;
};

// A candidate that cannot serve.
struct PassedOver {
  enum class Reason {
    other_version,
    imprecise_version, // its files do not tell enough of it
    for_other_cuda,
    never_built_for_cuda,
    no_library,   // in the root that the profile names
    no_directory, // that root itself
  };

  Reason reason;
  Installation candidate; // for the last two reasons, only its root
};

// What the pin wants and nothing supplies.
struct Shortfall {
  // "cuDNN >=8.6,<9 for CUDA 11.8.89 at /opt/cuda".
  std::string describe() const;
  // "cuDNN 8.1.0 at /opt/cudnn: it is not >=8.6,<9".
  std::string explain(const PassedOver& passed) const;

  Installation::Product product;
  std::optional<VersionSpec> wanted;
  std::string root;                 // where the profile says it is; may be empty
  std::optional<Installation> cuda; // what a cuDNN has to go with
  std::vector<PassedOver> passed_over;
};

struct Selection {
  bool is_short_of(Installation::Product product) const
  {
    return shortfall && shortfall->product == product;
  }

  std::optional<Toolchain> toolchain; // there may be one that only lacks its cuDNN
  std::optional<Shortfall> shortfall;
};

// The result points into `discovery`.
Selection select_toolchain(Host& host, const Pin& pin, Discovery& discovery);

} // namespace cuenv
