// The fix for a build that lacks the right nvcc, or a g++ for it.

#include "fix/faults/faults.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Where the toolchain has the right nvcc, something leads past it.
Fix by_using_own_nvcc(const Evidence& evidence)
{
  const std::string& named_by = evidence.compiler.named_by;
  if (named_by.empty()) {
    return Fix::by_setting("compiler", true);
  }
  if (is_one_of(named_by, {"CUDACXX", "CUDA_HOME"})) {
    return Fix::by_hand(Manual::project,
                        sformat("take {} out of the profile's env and the command", named_by));
  }
  return Fix::by_hand(
      evidence.compiler.is_named_by_file() ? Manual::project : Manual::shell,
      sformat("take that toolkit's path out of {}, so that the nvcc on PATH and CUDA_HOME count",
              named_by));
}

} // namespace

Fix fix_for(const FixContext& context, const CompilerFault& fault)
{
  const Evidence& evidence = context.evidence;
  switch (fault.kind) {
  case CompilerFault::no_compiler:
    return by_getting_compiler(context);
  case CompilerFault::no_cudnn_header:
    return evidence.can_replace_cudnn()
               ? by_installing_toolchain(context)
               : Fix::by_hand(Manual::project,
                              "set cudnn_root to a cuDNN that has its include/ directory");
  case CompilerFault::nvcc_passed_over:
    return by_using_own_nvcc(evidence);
  case CompilerFault::nvcc_off_the_pin:
    return evidence.build && !evidence.build->nvcc.empty()
               ? by_getting_compiler(context).then(by_using_own_nvcc(evidence))
               : by_getting_compiler(context);
  case CompilerFault::stale_cmake_cache:
    return Fix::by_hand(Manual::build,
                        sformat("remove {0}/CMakeCache.txt and {0}/CMakeFiles, and configure again "
                                "under `cuenv run`",
                                dir_name(evidence.build->cmake_cache)));
  case CompilerFault::unknown_architecture:
    return Fix::by_hand(Manual::project, "take that out of cuda_arch, or pin a CUDA that has it");
  case CompilerFault::unfit_host_compiler:
    return Fix::by_hand(Manual::shell, sformat("leave {} out", fault.setting))
        .noting("cuenv then finds a compiler that fits");
  }
  return {};
}

} // namespace cuenv
