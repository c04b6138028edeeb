#pragma once

#include "finding/fault.hpp"
#include "observe/evidence.hpp"

// What the loads of a command are for.

namespace cuenv {

// Null for a load that has to do with no framework.
const Framework* framework_of(const Evidence& evidence, const Role& role);
// Whether the command is shown to make a load.
bool reaches(const Evidence& evidence, const Role& role);
// Whether a reached part of the command cannot do without a library of this stem.
bool needs(const Evidence& evidence, std::string_view stem);
// The same for any part, reached or not.
bool may_need(const Evidence& evidence, std::string_view stem);
// Whether a load is for another CUDA major than the toolchain's. Without a pin, any package may
// bring its CUDA along. Under one this is only said of a framework, which gets a fault of its own.
bool is_for_other_cuda(const Evidence& evidence, const Role& role);

// The CUDA that will run: the toolchain's, else what the command was built for.
Version cuda_in_use(const Evidence& evidence);
// For whose sake that CUDA is there.
Role role_of_cuda(const Evidence& evidence);

// The name of NVIDIA's wheel with a library for the CUDA of `role`; empty if none is known.
std::string wheel_with(const Evidence& evidence, const Role& role, const std::string& library);

} // namespace cuenv
