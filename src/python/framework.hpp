#pragma once

#include "python/distributions.hpp"
#include "python/imports.hpp"
#include "python/opens.hpp"
#include "version/version.hpp"

namespace cuenv {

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
  Strings abi_namespaces;         // of the C++ symbols that extensions take from it
  Strings abi_prefixes;           // how the names in its C interface start
  std::string smoke_test;         // Python code that fails unless it computes on a GPU
  std::string stale_module;       // a compiled module that is there only for another Python
  bool lacks_part = false;        // one of the distributions that make up its CUDA support
  Strings unread_sources;         // where its own code no longer shows what it loads first
  Strings unverified;
};

// The installed frameworks, in the order of the catalog.
std::vector<Framework> find_frameworks(const PackageContext& context);

// The strategies that the catalog can name, one to a file. Each completes a framework that has its
// directory, its distribution with that one's version, and what the catalog says of it.
void model_torch(const PackageContext& context, Framework& framework);
void model_tensorflow(const PackageContext& context, const CatalogEntry& entry,
                      Framework& framework);
void model_jax(const PackageContext& context, Framework& framework);
void model_cupy(const PackageContext& context, Framework& framework);
void model_onnxruntime(const PackageContext& context, Framework& framework);
void model_ctranslate2(const PackageContext& context, Framework& framework);

// Adds the import of a compiled module, or says that it is absent. Returns its path.
std::string import_extension(Host& host, const Python& python, Framework& framework,
                             const std::string& directory, std::string_view module);

// Sets the framework's CUDA and cuDNN, where they are unknown, from what a file links to.
void infer_build_from(Host& host, const std::string& path, Framework& framework);

} // namespace cuenv
