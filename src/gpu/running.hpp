#pragma once

#include "host/host.hpp"

// Running processes, as /proc shows them.

namespace cuenv {

struct MappedLibrary {
  std::string path;
  bool is_deleted = false;
};

struct RunningProcess {
  int64_t pid = 0;
  std::string command;
  std::vector<MappedLibrary> libraries;
  Strings devices;  // the GPUs' device files that it holds open
  std::string view; // the directory that cuenv put first on its library path, if it did
  bool is_readable = true;
};

// The shared libraries in the text of /proc/PID/maps, each once.
std::vector<MappedLibrary> libraries_in_maps(std::string_view maps);

// The process and then its descendants. Throws if it is gone or another user's.
std::vector<RunningProcess> process_tree(int64_t pid);

struct RunningJob {
  int64_t pid = 0;
  std::string name; // without its arguments, which may hold a secret
};

// The processes that have a library below the real directory `prefix` mapped, or one in a folder
// that its site-packages has a link to. Those of other users cannot be seen.
std::vector<RunningJob> jobs_using(Host& host, const std::string& prefix);

// Whether NVML, which counts by the host's PIDs, means the same processes as we do.
bool has_host_pids();

} // namespace cuenv
