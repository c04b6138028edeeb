#pragma once

#include "host/host.hpp"
#include "python/interpreter.hpp"

#include <array>
#include <set>

namespace cuenv {

using Names = std::set<std::string, std::less<>>;

// Texts whose mention in a script changes what it loads.
constexpr const char* k_preload_dlls = "preload_dlls";
constexpr const char* k_keras_backend = "KERAS_BACKEND";
inline constexpr std::array k_ways_to_new_modules{
    "sys.path", "sys import path", "addsitedir", "sys.modules", "pip install", "'pip'", "\"pip\""};

// What a script asks for, as far as its text shows.
struct Imports {
  Strings modules; // top-level names, wherever the statement stands, in the order of first import
  // Those whose import is sure to run, with nothing to catch a failure: for a.b, both a and a.b.
  Names certain;
  Names own;                      // the top-level names that are the project's own modules
  Strings mentions;               // of the texts above
  std::string hider_of_devices;   // the file that sets CUDA_VISIBLE_DEVICES to none, if one does
  std::string chooser_of_devices; // the last that may set it to anything else
  std::string chosen_devices;     // what that one sets, if it is sure to and writes the value out
  Strings unverified;             // what was not read, in words
};

// How far imports are followed.
enum class Depth {
  project,   // into the modules beside the script
  installed, // also into installed packages, along the imports that are certain
};

// The imports of what `invocation` runs when it is started in `directory`.
Imports imports_of(Host& host, const Invocation& invocation, const Python& python,
                   const Environment& environment, const std::string& directory, Depth depth);

// Whether code that runs may bring modules within reach that are not on Python's path now.
bool may_find_other_modules(Host& host, const Python& python, const Imports& imports);

// Whether the arguments after the script matter: torchrun and the like run a script named there.
bool may_run_its_arguments(const Invocation& invocation);

} // namespace cuenv
