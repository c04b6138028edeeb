#pragma once

#include "host/host.hpp"

// Finding and activating Python environments, as conda and a job script do.

namespace cuenv {

// The prefix that `conda activate NAME` means; empty if files do not show one. `program` is the
// conda, mamba or micromamba that is asked, or a file in its installation. It may be a bare name.
std::string conda_environment_named(Host& host, const std::string& name, const std::string& program,
                                    const Environment& environment);

// Makes the changes of an activation, and returns, in words, those that are not modelled.
Strings activate_conda(Host& host, const std::string& prefix, Environment& environment);

} // namespace cuenv
