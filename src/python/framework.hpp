#pragma once

#include "elf/loader.hpp"
#include "host/host.hpp"
#include "python/imports.hpp"
#include "version/version.hpp"

namespace cuenv {

// What the lack of a library means.
enum class Need {
  optional, // nothing: it is only tried
  wanted,   // some operations fail
  required,
};

// One dlopen that a framework makes.
struct Step {
  // Files that match `pattern` below the directory that a variable names.
  struct Fallback {
    std::string variable;
    std::string pattern;
  };

  Strings names;      // paths or bare names, tried in turn
  std::string caller; // the file that calls dlopen; empty for the interpreter
  Need need = Need::required;
  OpenMode mode = {.now = true}; // as Python's import and ctypes ask
  std::vector<Step> rescue;      // if it fails these are opened, and it is tried again
  // Tried after `names`. The variables are those that the process ends up with.
  std::vector<Fallback> fallbacks;
};

// A GPU framework as it is installed.
struct Framework {
  // How much it relies on ptxas and libdevice.
  enum class Compiler { unused, with_fallback, essential };

  // "TensorFlow 2.13.1".
  std::string describe() const;
  // "CUDA 11.8, cuDNN 8.6", "the CPU".
  std::string built_for() const;
  // 2.6.0 for the version "2.6.0+cu124".
  Version release() const { return Version::parse(leading_number(version)); }

  std::string name;  // as it is imported
  std::string title; // as its makers write it
  std::string version;
  std::string directory;
  std::optional<Package> distribution; // the one that installed it, if that left a record
  bool is_gpu_build = true;
  bool is_common_on_cpu = false; // other packages bring its CPU build along for small tasks
  Version cuda;                  // what it was built with, as far as is known
  Version cudnn;                 // the oldest that it accepts
  std::vector<Step> at_import;
  std::vector<Step> on_use;
  Compiler compiler = Compiler::unused;
  Version least_ptxas;
  std::string compiler_host;      // a file of its own that may have ptxas built in
  bool falls_back_to_cpu = false; // a library that is missing does not stop it
  std::string gpu_package;        // what to ask pip for
  Strings abi_markers;            // parts of the C++ symbol names that extensions take from it
  Strings abi_prefixes;           // how the names in its C interface start
  std::string smoke_test;         // Python code that fails unless it computes on a GPU
  std::string stale_module;       // a compiled module that is there only for another Python
  Strings unverified;
};

// What a framework's model may look at.
struct FrameworkContext {
  Host& host;
  const Python& python;
  const Imports& imports;
  const Environment& environment;
};

// The installed frameworks, in the order of framework_names().
std::vector<Framework> find_frameworks(const FrameworkContext& context);

// For the models, one to a file. Each fills in a framework whose name, directory and
// distribution are set.
void model_torch(const FrameworkContext& context, Framework& framework);
void model_tensorflow(const FrameworkContext& context, Framework& framework);
void model_jax(const FrameworkContext& context, Framework& framework);
void model_cupy(const FrameworkContext& context, Framework& framework);
void model_onnxruntime(const FrameworkContext& context, Framework& framework);
void model_ctranslate2(const FrameworkContext& context, Framework& framework);

// Adds the import of a compiled module, or says that it is absent. Returns its path.
std::string import_extension(Host& host, const Python& python, Framework& framework,
                             const std::string& directory, std::string_view module);

// Whether conda installed the distribution. Its builds keep upstream's metadata, which then lies.
bool is_from_conda(Host& host, const Package& distribution);
// The first file on the path that matches nvidia/FOLDER/lib/PATTERN, or its CUDA 13 equivalent.
std::string wheel_library(Host& host, const Python& python, std::string_view folder,
                          std::string_view pattern, int cuda_major);
// The same for the soname of one of the toolkit's libraries, in the folder of its component.
std::string wheel_library(Host& host, const Python& python, const std::string& soname,
                          int cuda_major);
// Sets the framework's CUDA and cuDNN, where they are unknown, from what a file links to.
void infer_build_from(Host& host, const std::string& path, Framework& framework);

} // namespace cuenv
