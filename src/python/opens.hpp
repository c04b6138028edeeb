#pragma once

#include "catalog/packages.hpp"
#include "elf/loader.hpp"
#include "python/imports.hpp"

// The libraries that a package opens by itself, and where it looks for them.

namespace cuenv {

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

// What the model of a package may look at.
struct PackageContext {
  Host& host;
  const Python& python;
  const Imports& imports;
  const Environment& environment;
};

// The steps for an entry's [[opens]], in a package that is built for this CUDA and cuDNN.
std::vector<Step> steps_for(const PackageContext& context, const CatalogEntry& entry,
                            const Version& cuda, const Version& cudnn);

// What a package says of itself at `source`: "11.8", "0.21.0+cu124", "False". Empty if nothing.
std::string stated_in(const PackageContext& context, const CatalogEntry::Source& source);
// The CUDA that such a text names; unknown if it names none.
Version cuda_stated_as(std::string_view text);

// The first file on the path that matches nvidia/FOLDER/lib/PATTERN, or its CUDA 13 equivalent.
std::string wheel_library(Host& host, const Python& python, std::string_view folder,
                          std::string_view pattern, int cuda_major);
// The same for the soname of one of NVIDIA's libraries, in the folder where its wheel puts it.
std::string wheel_library(Host& host, const Python& python, const std::string& soname,
                          int cuda_major);

} // namespace cuenv
