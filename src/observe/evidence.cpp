#include "observe/evidence.hpp"

#include "catalog/libraries.hpp"

namespace cuenv {
namespace {

template <typename Key, typename Mapped>
const Mapped& value_or_blank(const std::map<Key, Mapped>& map, const Key& key)
{
  static const Mapped blank;
  const auto found = map.find(key);
  return found == map.end() ? blank : found->second;
}

} // namespace

const Framework* Evidence::framework_named(std::string_view name) const
{
  return find_by(frameworks, &Framework::name, name);
}

const GpuPackage* Evidence::package_named(std::string_view name) const
{
  return find_where(packages, [name](const GpuPackage& each) { return each.package.name == name; });
}

const PinnedFile* Evidence::pinned_file(const std::string& name) const
{
  const auto found = toolchain_files.files.find(name);
  return found == toolchain_files.files.end() ? nullptr : &found->second;
}

Version Evidence::nvrtc_release(int cuda_major) const
{
  // In a wheel, NVRTC's own name has only the major version, and that of its built-ins has both.
  for (const auto& [path, library] : libraries) {
    const std::string stem = library_stem(path);
    const Version release = stem == "libnvrtc-builtins" ? version_suffix(path) : library.release;
    if (stem.starts_with("libnvrtc") && release.size() > 1 && release[0] == cuda_major) {
      return release.first(2);
    }
  }
  return {};
}

LoadedFile Evidence::file_of(const Simulation& simulation, const Object& object) const
{
  return {static_cast<size_t>(&simulation - simulations.data()),
          static_cast<size_t>(&object - simulation.closure.objects.data())};
}

std::pair<const Simulation&, const Object&> Evidence::at(LoadedFile file) const
{
  return {simulations[file.process], simulations[file.process].object_at(file.object)};
}

const LibraryEvidence& Evidence::library(const Object& object) const
{
  return value_or_blank(libraries, object.real_path);
}

const Absence& Evidence::absence(const Role& role, const std::string& requested) const
{
  return value_or_blank(absences, {role.package, requested});
}

std::vector<ObjectInProcess> all_objects(const Evidence& evidence)
{
  std::vector<ObjectInProcess> all;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Object* object : simulation.objects()) {
      all.push_back({simulation, *object, simulation.role_of(*object)});
    }
  }
  return all;
}

std::vector<RequestInProcess> all_requests(const Evidence& evidence)
{
  std::vector<RequestInProcess> all;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      const Object* object =
          request->object == k_no_index ? nullptr : &simulation.object_at(request->object);
      all.push_back({simulation, *request, object, simulation.role_of(*request)});
    }
  }
  return all;
}

} // namespace cuenv
