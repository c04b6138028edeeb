#include "python/providers.hpp"

#include "catalog/libraries.hpp"
#include "python/requirements.hpp"

namespace cuenv {
namespace {

bool can_be_loaded(const RecordedFile& library)
{
  return !has(library.path, "/stubs/") && kind_of(library.path) != LibraryKind::driver;
}

} // namespace

Providers::Providers(const Python& python, std::span<const NativeDistribution> distributions)
    : m_python(python)
{
  for (const NativeDistribution& distribution : distributions) {
    for (const RecordedFile& library : distribution.libraries) {
      if (can_be_loaded(library)) {
        m_by_name[file_name_of(library.path)].push_back({&distribution, &library});
      }
    }
    // A wheel holds no links, so libx.so.1.21.0 may be all that it has for the soname libx.so.1.
    for (const RecordedFile& library : distribution.libraries) {
      std::string_view name = file_name_of(library.path);
      while (can_be_loaded(library) && has(after(name, ".so."), ".")) {
        name = name.substr(0, name.rfind('.'));
        if (std::vector<Provider>& known = m_by_name[name];
            known.empty() || known.back().distribution != &distribution) {
          known.push_back({&distribution, &library});
        }
      }
    }
  }
}

std::optional<Providers::Provider> Providers::find(Host& host, const Package& package,
                                                   const std::string& requester,
                                                   const std::string& name) const
{
  const auto candidates = m_by_name.find(name);
  if (candidates == m_by_name.end()) {
    return std::nullopt;
  }
  // Of several in one package, as in cu12/ and cu13/, the nearest is meant.
  std::optional<Provider> own;
  const auto closeness = [&](const Provider& provider) {
    return std::ranges::mismatch(requester, provider.path()).in1 - requester.begin();
  };
  for (const Provider& each : candidates->second) {
    if (each.distribution->package.name == package.name
        && (!own || closeness(each) > closeness(*own))) {
      own = each;
    }
  }
  if (own) {
    return own;
  }
  if (!is_cuda_library(name) && candidates->second.size() == 1) {
    return candidates->second[0];
  }
  for (const Dependency& dependency :
       dependencies_of(host, m_python, package, Extent::transitive)) {
    for (const Provider& each : candidates->second) {
      // A copy of CUDA inside another package, such as Triton's CUPTI, is for that package alone.
      const std::string& holder = each.distribution->package.name;
      if (holder == dependency.requirement.name()
          && (!is_pinned(name) || holder.starts_with("nvidia-"))) {
        return each;
      }
    }
  }
  // NVIDIA's wheels hold no code that would load their libraries, but any other package may.
  const Provider& first = candidates->second[0];
  const bool is_nvidias =
      is_pinned(name) || first.distribution->package.name.starts_with("nvidia-");
  return is_nvidias ? std::nullopt : std::optional(first);
}

} // namespace cuenv
