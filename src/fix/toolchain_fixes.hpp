#pragma once

#include "fix/wheel_fixes.hpp"

// Fixes that several kinds of fault share, for the toolchain and the search path.

namespace cuenv {

// cuenv install, for this profile, or what is left where no source has its CUDA.
Fix by_installing_toolchain(const FixContext& context);
// Gets the profile an nvcc of the pin's release and a g++ for it, or says what would work.
Fix by_getting_compiler(const FixContext& context);
// Another CUDA in the profile, with the cuDNN that goes with it unless that is unknown, and all
// that follows from that: a toolchain, unless the environment `brings_cuda`, and a new lock.
Fix by_pinning(const FixContext& context, const Version& cuda, const Version& cudnn,
               bool brings_cuda);
// The same for another cuDNN alone.
Fix by_pinning_cudnn(const FixContext& context, const std::string& range);
// Whether the disk or a source has a CUDA of this series.
bool can_be_had(const FixContext& context, const Version& series);

Fix by_adding_to_library_path(const Evidence& evidence, const std::string& directory);
// `fix`, and the step that it needs where the environment is judged as it is.
Fix under_cuenv(const Evidence& evidence, const Fix& fix);

} // namespace cuenv
