#pragma once

#include "observe/evidence.hpp"

// A rule sees one fault, and gives the fix for that alone. Here the fixes are held against the
// whole environment, and those that would undo one another become one.

namespace cuenv {

// A `Revision` for `judge`. It does nothing until all the supplies have been observed.
void prescribe(const Evidence& evidence, Findings& findings);

// Its parts, one to a file, in the order in which they are applied. Each is given the findings that
// are to be mended.
using Faults = std::vector<Finding*>;

void prescribe_for_lost_files(const Evidence& evidence, const Faults& faults);
void prescribe_wheels(const Evidence& evidence, const Faults& faults);
void prescribe_for_extensions(const Evidence& evidence, const Faults& faults);
void prescribe_for_absent_packages(const Evidence& evidence, const Faults& faults);
void prescribe_for_frameworks(const Evidence& evidence, const Faults& faults);

// The extension whose being built for another framework or CUDA a finding shows; else null.
const GpuPackage* misfit_extension(const Evidence& evidence, const Finding& finding);

} // namespace cuenv
