#pragma once

#include "finding/package_change.hpp"
#include "python/interpreter.hpp"

// Which program installs into an environment.

namespace cuenv {

// Who installed a distribution: "pip", "uv", "conda" and so on; empty if it does not say.
std::string installer_of(Host& host, const Package& distribution);

// The tool for an environment's wheels: the `wanted` one where that is there, else the other.
PackageTool wheel_tool_for(Host& host, const Environment& environment, const Python& python,
                           PackageTool::Kind wanted);

// Keeps uv from a project's .venv, whose Python it would start, and from the project's settings,
// which can have it build any package.
constexpr const char* k_uv_outside_project = "--directory=/";

// An installer's words as they are started. `python -m pip` would take a folder named pip in the
// working directory, or any module that pip imports, in place of the installed one.
Strings apart_from_working_directory(Strings words);

// cuenv reads an installer's output, or shows it without its secrets, so it has to come in whole
// lines and with no colours.
void ask_for_plain_output(Environment& environment);

// The path of micromamba, mamba or conda; empty if there is none. Where there are several, the one
// that made the environment at `prefix`, which may be empty.
std::string find_conda(Host& host, const Environment& environment, const std::string& prefix);

} // namespace cuenv
