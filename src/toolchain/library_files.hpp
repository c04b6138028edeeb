#pragma once

#include "host/host.hpp"
#include "version/version.hpp"

// What the files of NVIDIA's libraries and tools say of themselves.

namespace cuenv {

// A dlopen that one of NVIDIA's libraries makes when it is first used.
struct LateOpen {
  Strings names; // tried in turn
  bool is_required = false;
};

std::vector<LateOpen> late_opens(Host& host, const std::string& path);
// The version of the cuDNN file at `path`, from its own contents or its name.
Version cudnn_version_of(Host& host, const std::string& path);
// The CUDA that the cuDNN beside `path` was built for; unknown if it does not say.
Version cuda_of_cudnn(Host& host, const std::string& path);
// The exact version of a library, by its real path; unknown where only its major shows.
Version release_of_library(Host& host, const std::string& real_path);
// Whether the directory of `neighbour` has a build of its own of `library`, which lies elsewhere.
// That is how to tell two releases of wheels apart, whose files carry no version.
bool has_other_build_beside(Host& host, const std::string& neighbour, const std::string& library);
// Whether two files of one component, by their real paths, were not released together.
bool are_from_two_releases(Host& host, const std::string& first, const std::string& second);
// The release that a ptxas or an nvcc prints, from its file.
Version tool_version(Host& host, const std::string& path);

} // namespace cuenv
