#include "gpu/ptx_jit.hpp"

#include <cstdlib>

namespace cuenv {
namespace {

constexpr const char* k_force = "CUDA_FORCE_PTX_JIT";
constexpr const char* k_force_any = "CUDA_FORCE_JIT";
constexpr const char* k_disable = "CUDA_DISABLE_PTX_JIT";
constexpr const char* k_disable_any = "CUDA_DISABLE_JIT";

// The variable for PTX alone overrides the general one. The driver takes 01 for on, and 2 for off.
std::string switched_on(const Environment& environment, const char* for_ptx, const char* general)
{
  const char* name = environment.get(for_ptx) ? for_ptx : general;
  return strtol(environment.text(name).c_str(), nullptr, 10) == 1 ? name : "";
}

} // namespace

PtxJit PtxJit::in(const Environment& environment)
{
  return {switched_on(environment, k_force, k_force_any),
          switched_on(environment, k_disable, k_disable_any)};
}

const Strings& PtxJit::variables()
{
  static const Strings names{k_force, k_force_any, k_disable, k_disable_any};
  return names;
}

} // namespace cuenv
