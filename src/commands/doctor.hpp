#pragma once

#include "commands/check.hpp"

namespace cuenv {

// The library that stands for a framework's CUDA or cuDNN in one environment.
struct Loaded {
  std::string path; // empty if none loads
  Version version;
  std::string root; // of its installation
};

struct LoadedPair {
  Loaded cuda;
  Loaded cudnn;
};

struct ExaminedFramework {
  LoadedPair with_cuenv;
  LoadedPair ambient;
};

struct ListedInstallation {
  Installation installation;
  bool is_chosen = false;
};

// A GPU package, and the worst that was found in it.
struct ListedPackage {
  // "ok", "warning" or "error".
  std::string_view verdict() const { return code ? name_of(severity) : "ok"; }

  Package package;
  std::string framework; // the one that it is built on; may be empty
  Version cuda;
  std::optional<Code> code; // nothing if it has no warning and no error
  Severity severity = Severity::note;
};

// Every CUDA version on a machine, and what is wrong.
struct Examination {
  Verdict verdict;
  Findings ambient_findings;                 // those that the environment has only without cuenv
  std::vector<ExaminedFramework> frameworks; // one for each in the evidence
  std::vector<ListedPackage> packages;
  std::vector<ListedInstallation> installations;
  std::string nvcc; // the one on PATH; empty if there is none
  Version nvcc_version;
};

Examination examine(Host& host, LaunchRequest request);
// What the scheduler calls this machine, else its own name.
std::string node_name(Host& host);

} // namespace cuenv
