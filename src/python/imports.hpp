#pragma once

#include "host/host.hpp"
#include "python/interpreter.hpp"

namespace cuenv {

// What a script asks for, as far as its text shows. Modules go by their top-level names.
struct Imports {
  Strings modules;            // wherever the statement stands, in the order of their first import
  Strings certain;            // those whose import is sure to run, with nothing to catch a failure
  bool preloads_dlls = false; // it mentions ONNX Runtime's preload_dlls
  bool sets_keras_backend = false; // it mentions KERAS_BACKEND
};

// How far imports are followed.
enum class Depth {
  project,   // into the modules beside the script
  installed, // also into installed packages, along the imports that are certain
};

// The imports of what `invocation` runs when it is started in `directory`.
Imports imports_of(Host& host, const Invocation& invocation, const Python& python,
                   const Environment& environment, const std::string& directory, Depth depth);

// Whether the arguments after the script matter: torchrun and the like run a script named there.
bool may_run_its_arguments(const Invocation& invocation);

} // namespace cuenv
