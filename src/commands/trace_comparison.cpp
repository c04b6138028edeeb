#include "commands/trace_comparison.hpp"

#include "catalog/libraries.hpp"

namespace cuenv {

Comparison::Comparison(const Evidence& evidence, std::span<const TracedProcess> processes)
    : m_predicted(libraries_of(evidence)), m_libraries(evidence.profile.libraries)
{
  for (const TracedProcess& process : processes) {
    for (const TracedLoad& load : process.loads) {
      // What one of NVIDIA's libraries brings in is covered once that library is.
      if (!load.path.empty() && !predicted(load.name) && !is_expected(load)
          && !is_cuda_library(load.requester)) {
        append_unique(m_libraries, load.name);
      }
    }
  }
  if (m_libraries == evidence.profile.libraries) {
    m_libraries.clear();
  }
}

std::string Comparison::difference(const TracedLoad& load) const
{
  const Library* library = predicted(load.name);
  if (is_expected(load) || (load.path.empty() && (!library || library->path.empty()))) {
    return {};
  }
  if (!library) {
    return "not predicted";
  }
  return "predicted: " + (library->path.empty() ? "not found" : library->path);
}

const Library* Comparison::predicted(const std::string& name) const
{
  return find_by(m_predicted, &Library::name, base_name(name));
}

bool Comparison::is_expected(const TracedLoad& load) const
{
  const bool is_part_of_driver =
      kind_of(load.name) == LibraryKind::driver && stem_of(load.name) != "libcuda";
  return is_part_of_driver
         || (!load.path.empty() && find_by(m_predicted, &Library::path, load.path));
}

} // namespace cuenv
