#pragma once

#include "fix/build_choice.hpp"
#include "fix/fix.hpp"

// All that has to change when a framework becomes another build: its companions, NVIDIA's wheels
// for the CUDA that it leaves, the pin and the lock.

namespace cuenv {

// `name` is what the framework is imported by, and it need not be installed. `build` may be the
// installed one, which then gets all that it requires. `faulty` names companions that cannot stay.
Fix by_moving(const FixContext& context, const std::string& name, const PackageBuild& build,
              const Strings& faulty = {});
// The same version in another of conda's builds, which its solver chooses.
Fix by_moving_in_conda(const FixContext& context, const CondaEnvironment& conda,
                       const Framework& framework, const Version& cuda_major);

// An extension's release from the catalog, beside the PyTorch that is installed.
Fix by_replacing_companion(const FixContext& context, const PackageBuild& build);
// The same release of a package that has a distribution for each CUDA, for this major.
Fix by_taking_twin(const FixContext& context, const Package& package, int cuda_major);

} // namespace cuenv
