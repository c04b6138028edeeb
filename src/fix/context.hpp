#pragma once

#include "catalog/packages.hpp"
#include "finding/fault.hpp"
#include "install/managed_project.hpp"
#include "observe/evidence.hpp"
#include "python/conda_prefix.hpp"
#include "python/requirements.hpp"

// The evidence, and what bears on how a fault is mended but not on whether there is one.

namespace cuenv {

// How a distribution came to be installed.
struct Origin {
  std::string installer;  // "pip", "uv", "conda"; may be empty
  std::string own_source; // empty if an index can give it back
};

struct CondaEnvironment {
  CondaPrefix records;
  PackageTool tool;
  ManagedProject project;
  bool is_pythons = false; // the target's Python is its own
};

// A CUDA that is on the disk.
struct CudaAtHand {
  Version version;
  Version cudnn; // the one beside it, if any
};

struct FixContext {
  // Looks at no more than the fixes for these faults can use. A healthy launch needs none of it.
  static FixContext gather(Host& host, const Intent& intent, const Selection& selection,
                           const Evidence& evidence, const Faults& faults);
  static FixContext whole(Host& host, const Intent& intent, const Selection& selection,
                          const Evidence& evidence);

  const Evidence& evidence;

  // The installers.
  std::map<PackageTool::Kind, PackageTool> wheel_tools; // by which of the two is preferred
  std::map<std::string, Origin> origins; // of the GPU packages, and with the rest of all
  ManagedProject project;
  Strings install_arguments; // with which `cuenv install` fetches for this very command

  // The rest, which is looked at only where there is something to mend.
  bool is_whole = false;
  std::vector<Dependency> requirements;          // those of every installed distribution
  std::vector<Requirement> project_requirements; // those that the project's own files name
  std::vector<CondaEnvironment> condas;          // those that the command takes files from
  std::vector<CudaAtHand> cudas;
  std::vector<CatalogEntry> catalog;
  std::string torch_index;     // its address; empty if it is not to be used
  std::string processor;       // "x86_64"
  bool is_environment = false; // the Python is a virtual or a conda environment of its own
};

} // namespace cuenv
