// Compiles only if the probe's declarations of NVML agree with NVIDIA's header.

#include "plain_types.hpp"
#include "probe/api.hpp"

// The header then declares the first interface's functions, which have the plain names.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>

namespace cuenv::probe {

template <>
struct Plain<nvmlUtilization_t*> {
  using Type = NvmlUtilization*;
};

template <>
struct Plain<nvmlProcessInfo_v1_t*> {
  using Type = NvmlProcess*;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declarator
#define AGREES(name, exported, parameters)                                                         \
  static_assert(std::is_same_v<decltype(plain(&exported)), int(*) parameters>);

#define SAME_MEMBER(Ours, ours, Theirs, theirs)                                                    \
  static_assert(sizeof(Ours) == sizeof(Theirs) && offsetof(Ours, ours) == offsetof(Theirs, theirs) \
                && std::is_same_v<decltype(Ours::ours), decltype(Theirs::theirs)>);
// NOLINTEND(bugprone-macro-parentheses)

CUENV_NVML_API(AGREES)
SAME_MEMBER(NvmlUtilization, gpu, nvmlUtilization_t, gpu)
SAME_MEMBER(NvmlUtilization, memory, nvmlUtilization_t, memory)
SAME_MEMBER(NvmlProcess, pid, nvmlProcessInfo_v1_t, pid)
SAME_MEMBER(NvmlProcess, used_memory, nvmlProcessInfo_v1_t, usedGpuMemory)
static_assert(NVML_SUCCESS == 0);

} // namespace cuenv::probe
