#pragma once

#include "fix/context.hpp"
#include "fix/finding.hpp"

namespace cuenv {

// The sixth stage: each fault with its fix, one finding for each cause, and the worst first.
Findings findings_for(const FixContext& context, const Faults& faults);

// What mends this one fault, with no regard for the others.
Fix own_fix_for(const FixContext& context, const Fault& fault);

// Such a fix may not suit the whole environment, or may undo that of another. These put
// a better one in its place, in this order. Each is given the findings that are to be mended.
using ToMend = std::vector<Finding*>;

// A file that is gone shows in many ways, and the fix for all of them is to put it back.
void revise_for_lost_files(const FixContext& context, const ToMend& findings);
// An environment that takes CUDA from NVIDIA's wheels gets the few that it lacks, and not a whole
// toolchain beside them.
void revise_for_wheels(const FixContext& context, const ToMend& findings);
void revise_for_extensions(const FixContext& context, const ToMend& findings);
void revise_for_frameworks(const FixContext& context, const ToMend& findings);

// The extension whose being built for another framework or CUDA a finding shows; else null.
const GpuPackage* misfit_extension(const Evidence& evidence, const Finding& finding);

} // namespace cuenv
