#pragma once

#include "host/host.hpp"
#include "install/package_change.hpp"

// uv reads none of pip's settings, so cuenv reads them for it.

namespace cuenv {

// Adds what one pip.conf says to `settings`, under keys such as "global.index-url".
void read_pip_conf(std::string_view text, std::map<std::string, std::string>& settings);

// What pip would use, from its files and variables, in the environment at `prefix`, which may be
// empty.
Mirrors mirrors_of_pip(Host& host, const Environment& environment, const std::string& prefix);

// Sets the variables that carry pip's settings to uv, but for those that are set already.
void pass_on(const Mirrors& mirrors, Environment& environment);

// The uv.toml or pyproject.toml with which uv works in this directory; empty if there is none.
std::string uv_settings_of_project(Host& host);
// Whether uv has been told where to get packages from. `projects_settings` may be empty.
bool has_uv_mirrors(Host& host, const Environment& environment,
                    const std::string& projects_settings);

} // namespace cuenv
