#pragma once

#include "host/host.hpp"
#include "toolchain/discovery.hpp"
#include "toolchain/pin.hpp"

namespace cuenv {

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

  Pin pin;
  SearchPlaces places;
  std::optional<Toolchain> toolchain; // there may be one that only lacks its cuDNN
  std::optional<Shortfall> shortfall;
  std::optional<HostCompilers> host_compilers; // where there is an nvcc to build with
};

Selection select_toolchain(Host& host, Pin wanted, SearchPlaces places);

} // namespace cuenv
