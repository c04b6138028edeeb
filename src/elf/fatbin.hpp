#pragma once

#include "util/text.hpp"

// The GPU code inside a program or library, from the headers in its .nv_fatbin and __nv_relfatbin
// sections.
// A compute capability is written as one number: 86 for 8.6.

namespace cuenv {

struct GpuImage {
  enum class Reach { onward, family, exact }; // no suffix, f, a

  bool is_ptx = false;
  int capability = 0;
  Reach reach = Reach::onward;
  int ptx_version = 0;     // 84 for ISA 8.4
  uint64_t size = 0;       // uncompressed
  bool is_ignored = false; // by a driver that takes only PTX, or none

  bool runs_on(int device) const;
  // "sm_90a", "compute_80".
  std::string name() const;
};

// The images of one compiled source file, of which the driver picks one.
using GpuContainer = std::vector<GpuImage>;

// Nothing if the section is malformed.
std::optional<std::vector<GpuContainer>> read_fatbin(std::string_view section);

// How well a file's code suits one device. Containers written for single architectures are extras
// that the code picks by itself, so they count only where there is nothing else.
struct GpuFit {
  size_t containers = 0;
  size_t without_image = 0;
  size_t ptx_too_new = 0; // only PTX fits, and the driver cannot compile it
  int ptx_needed = 0;
  Strings architectures;
};

// A `driver_ptx` of 0 stands for a driver that compiles any PTX.
GpuFit judge_fit(const std::vector<GpuContainer>& containers, int device, int driver_ptx);

// The containers that a device would be given. Code built with -rdc=true is linked into a container
// without PTX. Where that does not suit, the driver links its `relocatable` parts anew.
std::vector<GpuContainer> containers_for(std::vector<GpuContainer> linked,
                                         const std::vector<GpuContainer>& relocatable, int device);

} // namespace cuenv
