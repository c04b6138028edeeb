#pragma once

#include "host/process.hpp"
#include "install/package_change.hpp"

// The one place that starts pip, uv, conda, Poetry or pixi, for toolchains and for fixes alike.
// cuenv downloads and solves nothing itself, so that the user's mirrors, proxies and caches apply.

namespace cuenv {

// Keeps uv from a project's .venv, whose Python it would start, and from the project's settings,
// which can have it build any package.
constexpr const char* k_uv_outside_project = "--directory=/";

// The file that the words start. Throws if it is not there.
std::string locate_installer(Host& host, const Environment& environment, const Strings& argv);

// With its output on stderr.
Exit run_installer(Host& host, const Strings& argv, const Environment& environment);
// With its output kept, for a command that changes nothing.
Exit ask_installer(Host& host, const Strings& argv, const Environment& environment,
                   int patience_seconds = 60);

// The variables that the commands of `change` are run with.
Environment environment_for(Host& host, const ChangePackages& change, Environment environment);

} // namespace cuenv
