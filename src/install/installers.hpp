#pragma once

#include "install/package_change.hpp"
#include "python/interpreter.hpp"

// Which program installs: into an environment, or for a toolchain.

namespace cuenv {

// The tool for an environment's wheels: the `wanted` one where that is there, else the other.
PackageTool wheel_tool_for(Host& host, const Environment& environment, const Python& python,
                           PackageTool::Kind wanted);

// The path of micromamba, mamba or conda; empty if there is none. Where there are several, the one
// that made the environment at `prefix`, which may be empty.
std::string find_conda(Host& host, const Environment& environment, const std::string& prefix);

// Those for a toolchain, which belongs to no environment. One that is not there has no program.
struct Installers {
  // `python` is the project's, and may be null.
  static Installers find(Host& host, const Environment& environment, const Python* python,
                         bool is_project_allowed);

  bool has_wheels() const { return !wheels.program.empty(); }
  bool has_conda() const { return !conda.program.empty(); }

  PackageTool wheels; // uv or pip
  PackageTool conda;  // micromamba, mamba or conda
  bool is_project_allowed = false;
};

} // namespace cuenv
