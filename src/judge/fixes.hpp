#pragma once

#include "judge/wheel_fixes.hpp"

// Fixes that several rules give, for the toolchain and the search path.

namespace cuenv {

// cuenv install, for this profile, or what is left where no source has its CUDA.
Fix by_installing_toolchain(const Evidence& evidence);
// Gets the profile an nvcc of the pin's release and a g++ for it, or says what would work.
Fix by_getting_compiler(const Evidence& evidence);
// Another CUDA in the profile, with the cuDNN that goes with it unless that is unknown, and all
// that follows from that: a toolchain, unless the environment `brings_cuda`, and a new lock.
Fix by_pinning(const Evidence& evidence, const Version& cuda, const Version& cudnn,
               bool brings_cuda);
// The same for another cuDNN alone.
Fix by_pinning_cudnn(const Evidence& evidence, const std::string& range);
// Whether the disk or a source has a CUDA of this series.
bool can_be_had(const Evidence& evidence, const Version& series);
// A newer driver. One that is unknown stands for any.
Fix by_upgrading_driver(const Version& driver);
Fix by_adding_to_library_path(const Evidence& evidence, const std::string& directory);
// Keeps an object from being loaded the way it is.
Fix by_avoiding(const Evidence& evidence, const Simulation& simulation, const Object& object);
// `fix`, and the step that it needs where the environment is judged as it is.
Fix under_cuenv(const Evidence& evidence, const Fix& fix);

} // namespace cuenv
