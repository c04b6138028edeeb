#pragma once

#include "finding/package_change.hpp"
#include "python/interpreter.hpp"
#include "toolchain/recipe.hpp"

// cuenv downloads and solves nothing itself. It drives the user's own installers, so that their
// mirrors, proxies and caches apply.

namespace cuenv {

// The words that start each installer; none where there is no such program.
struct Installers {
  // `python` is the project's, and may be null.
  static Installers find(Host& host, const Environment& environment, const Python* python,
                         bool is_project_allowed);

  Strings wheels;  // uv or pip
  Strings conda;   // micromamba, mamba or conda
  Mirrors mirrors; // pip's, where uv has to be told of them
  bool is_project_allowed = false;
};

// The commands that put the recipe into `work`/root, with their leavings elsewhere in `work`.
std::vector<Strings> install_commands(const Recipe& recipe, const Installers& installers,
                                      const std::string& work);

// Runs them, with their output on stderr. Returns the wheels' checksums where the installer tells.
FileMap run_installers(const Recipe& recipe, const Installers& installers, const std::string& work,
                       Environment environment);

} // namespace cuenv
