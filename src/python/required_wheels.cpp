#include "python/required_wheels.hpp"

#include "catalog/libraries.hpp"
#include "python/framework.hpp"
#include "python/metadata.hpp"

namespace cuenv {
namespace {

// The name of the wheel that holds a library, without the suffix for CUDA's major.
std::string plain_wheel_name(const std::string& library)
{
  if (const Component* component = component_of(library)) {
    return "nvidia-" + component->wheel;
  }
  // A companion's wheel goes by its library: libnvshmem_host comes in nvidia-nvshmem.
  return "nvidia-" + lowercase(before(after(library_stem(library), "lib"), "_"));
}

} // namespace

std::optional<RequiredWheel> absent_wheel_for(Host& host, const Python& python,
                                              const Package& requirer, const std::string& name)
{
  if (!is_cuda_library(name) || is_private_copy(name) || is_from_conda(host, requirer)) {
    return std::nullopt;
  }
  const std::string plain_name = plain_wheel_name(name);
  std::optional<RequiredWheel> through_toolkit;
  for (const auto& [text, is_extra] : Metadata::of(host, requirer).dependencies) {
    const std::optional<Requirement> requirement = Requirement::parse(text);
    if (!requirement) {
      continue;
    }
    const Package* installed = python.distribution(requirement->name());
    if (is_wheel_of(requirement->name(), plain_name)) {
      return installed ? std::nullopt : std::optional(RequiredWheel{requirement->text(), is_extra});
    }
    if (installed && installed->name == "cuda-toolkit" && requirer.name != installed->name) {
      // All that it lists is an extra of its own, which the requirer has chosen.
      through_toolkit = absent_wheel_for(host, python, *installed, name);
      if (through_toolkit) {
        through_toolkit->is_extra = is_extra;
      }
    }
  }
  return through_toolkit;
}

} // namespace cuenv
