#pragma once

#include "python/interpreter.hpp"
#include "version/requirement.hpp"

// What distributions require of one another.

namespace cuenv {

// One requirement whose marker holds here.
struct Dependency {
  Requirement requirement;
  std::string requirer; // who asks for it, past NVIDIA's cuda-toolkit, which only bundles
  bool is_installed = false;
  bool is_extra = false; // it comes with an extra that the user may not have chosen
  std::string lister;    // whose metadata has it, which may be cuda-toolkit
};

// How far requirements are followed.
enum class Extent { own, transitive };

// Nearest first. The package's own extras all count, since nothing records which were chosen.
// Its own requirements include those that it has through cuda-toolkit.
const std::vector<Dependency>& dependencies_of(Host& host, const Python& python,
                                               const Package& package, Extent extent);

// Whether the name alone shows a distribution to be NVIDIA's, or a build for one CUDA.
bool is_cuda_distribution(std::string_view name);
// 12 for faiss-gpu-cu12 and cupy-cuda12x; unknown for a name that does not say.
Version cuda_in_name(std::string_view name);
// "faiss-gpu" for faiss-gpu-cu12.
std::string without_cuda_suffix(const std::string& name);

// The wheel with the library `name`, for this CUDA, that `package` requires and that is not
// installed. Null if there is no such wheel.
const Dependency* absent_wheel_for(Host& host, const Python& python, const Package& package,
                                   const std::string& name, const Version& cuda);

} // namespace cuenv
