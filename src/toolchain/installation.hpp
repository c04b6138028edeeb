#pragma once

#include "host/host.hpp"
#include "python/packages.hpp"
#include "version/version.hpp"

#include <map>

namespace cuenv {

// Where an installation was found, in the order of preference.
enum class Source {
  profile,     // cuda_root, cudnn_root
  environment, // what the Python environment or the program brings
  store,
  variable, // CUDA_HOME, CUDA_PATH
  inherited_path,
  conda,
  usr_local,
  opt,
  hpc_sdk,
  distribution,
  unused_python, // a Python environment that the command does not use
};

std::string_view name_of(Source source);

// The numbers at the start of its version; unknown for null.
Version package_version(const Package* package);

// File name to path.
using FileMap = std::map<std::string, std::string>;

// The compiler's side of an installation.
struct Tools {
  FileMap programs;
  Strings include_directories;
  Strings link_directories; // where the static libraries and stubs/ lie
  std::string libdevice;    // the file
};

// One CUDA or one cuDNN on the disk.
struct Installation {
  enum class Product { cuda, cudnn };
  enum class Layout { toolkit, conda, wheels, distribution, plain };

  // The file that a request for `name` should get; empty if there is none.
  std::string library(Host& host, const std::string& name) const;
  // The package that a library or a tool came in; null if that is not known.
  const Package* package_of(std::string_view file_name) const;
  // As exact as the files and their packages tell.
  std::string version_of(Host& host, const std::string& library_name) const;
  // Whether it is made of wheels in the command's own Python environment.
  bool is_environments_wheel() const
  {
    return layout == Layout::wheels && source == Source::environment;
  }
  bool satisfies(const VersionSpec& spec) const;
  // "CUDA 11.8.89 at /opt/cuda".
  std::string describe() const;

  Product product = Product::cuda;
  Layout layout = Layout::plain;
  Source source = Source::profile;
  std::string root;
  Version version;   // the runtime's, for CUDA
  Version release;   // the toolkit's own number, such as 12.4.1, where a file gives it
  Version built_for; // cuDNN's CUDA
  FileMap libraries; // links unresolved
  Tools tools;
  std::vector<Package> packages;
};

std::string_view name_of(Installation::Layout layout);
// "CUDA" or "cuDNN".
std::string_view title_of(Installation::Product product);

// What lies at `root`, which may be a toolkit, a conda prefix, a virtual environment, a site
// directory, /usr, an unpacked archive or a bare directory of libraries.
std::vector<Installation> installations_at(Host& host, const std::string& root, Source source);
// The root that a directory of libraries belongs to.
std::string root_of_library_directory(Host& host, const std::string& directory);

} // namespace cuenv
