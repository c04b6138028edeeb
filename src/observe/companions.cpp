#include "observe/companions.hpp"

#include "catalog/libraries.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace cuenv {
namespace {

struct LoadedCompanion {
  std::string soname;
  const Object* object;
  bool is_only_tried; // every request for it is optional
};

std::vector<LoadedCompanion> loaded_companions(const Evidence& evidence)
{
  std::vector<LoadedCompanion> loaded;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      if (request->object == k_no_index) {
        continue;
      }
      const Object& object = simulation.object_at(request->object);
      const std::string soname = simulation.cuda_name_of(object);
      if (kind_of(soname) != LibraryKind::companion || !is_plain_word(soname)
          || is_private_copy(soname) || is_private_copy(object.path)) {
        continue;
      }
      const bool is_optional = simulation.role_of(*request).need == Need::optional;
      if (const auto known = std::ranges::find(loaded, &object, &LoadedCompanion::object);
          known != loaded.end()) {
        known->is_only_tried = known->is_only_tried && is_optional;
      } else {
        loaded.push_back({soname, &object, is_optional});
      }
    }
  }
  return loaded;
}

// An installer may have made the file a link into its cache, so its directory counts too.
bool lies_in(Host& host, const Object& object, const std::string& directory)
{
  const std::string real_directory = host.real_path(directory);
  return is_within(object.real_path, real_directory)
         || is_within(host.real_path(dir_name(object.path)), real_directory);
}

std::optional<Package> wheel_of(Host& host, const Python& python, const Object& object)
{
  std::optional<Package> claimant;
  for (const Package& wheel : python.distributions) {
    const std::string site = dir_name(wheel.record);
    if (!lies_in(host, object, site)) {
      continue;
    }
    for (const RecordedFile& file :
         libraries_in_record(host.read_file(wheel.record + "/RECORD").value_or(""))) {
      const std::string path = path_join(site, file.path);
      if (library_stem(path) != library_stem(object.path) || !host.is_same_file(path, object.path)
          || is_from_conda(host, wheel)) {
        continue;
      }
      // The wheels for two majors of CUDA record one path, and the size tells whose file it is.
      if (!claimant || std::cmp_equal(file.size, host.journal().target(path).size)) {
        claimant = wheel;
      }
    }
  }
  return claimant;
}

std::optional<Package> conda_package_of(Host& host, const std::string& prefix, const Object& object)
{
  const std::string root = host.real_path(prefix) + "/";
  if (prefix.empty() || !object.real_path.starts_with(root)) {
    return std::nullopt;
  }
  const std::string listed = sformat("\"{}\"", object.real_path.substr(root.size()));
  for (const Package& package : conda_packages_in(host, prefix)) {
    if (has(host.read_file(package.record).value_or(""), listed)) {
      return package;
    }
  }
  return std::nullopt;
}

// The package of the Python environment that holds a file.
std::optional<Package> package_of(Host& host, const Evidence& evidence, const Object& object)
{
  if (!evidence.python) {
    return std::nullopt;
  }
  std::optional<Package> package = wheel_of(host, *evidence.python, object);
  for (const std::string& prefix : {evidence.python->prefix, evidence.python->base_prefix}) {
    package = package ? package : conda_package_of(host, prefix, object);
  }
  return package;
}

// Nothing for one that is only tried and that neither the environment nor the profile brings: the
// next machine may have another or none, and be as healthy.
std::optional<LockedCompanion> identify(Host& host, const Evidence& evidence,
                                        const LoadedCompanion& loaded)
{
  const Object& object = *loaded.object;
  const std::optional<Package> package = package_of(host, evidence, object);
  const auto holds_it = [&](const std::string& directory) {
    return host.is_same_file(directory, dir_name(object.path));
  };
  if (loaded.is_only_tried && !package
      && std::ranges::none_of(evidence.profile.library_path, holds_it)) {
    return std::nullopt;
  }
  return LockedCompanion::of(host, loaded.soname, object.path, package ? &*package : nullptr);
}

std::string describe(const LockedLibrary& library)
{
  return (library.package.empty() ? "" : library.package + " ") + library.describe();
}

} // namespace

std::vector<LockedCompanion> companions_to_lock(Host& host, const Evidence& evidence)
{
  std::map<std::pair<std::string, std::string>, LockedCompanion> builds;
  for (const LoadedCompanion& loaded : loaded_companions(evidence)) {
    if (const std::optional<LockedCompanion> companion = identify(host, evidence, loaded)) {
      builds.try_emplace({companion->soname, companion->library.build_id}, *companion);
    }
  }
  const auto companions = std::views::values(builds);
  return {companions.begin(), companions.end()};
}

std::vector<DriftedCompanion> drift_in_companions(Host& host, const Evidence& evidence,
                                                  const LockEntry& entry)
{
  std::vector<DriftedCompanion> drifted;
  if (entry.companions.empty()) {
    return drifted;
  }
  for (const LoadedCompanion& loaded : loaded_companions(evidence)) {
    // Another major has another soname, and is another build all the more.
    std::vector<LockedCompanion> locked = entry.companions;
    std::erase_if(locked, [&](const LockedCompanion& companion) {
      return library_stem(companion.soname) != library_stem(loaded.soname);
    });
    if (locked.empty()) {
      continue;
    }
    // The package is not looked for yet, since a warm launch would look at every record again.
    const std::string build_id =
        LockedCompanion::of(host, loaded.soname, loaded.object->path, nullptr).library.build_id;
    Strings descriptions;
    bool is_locked_build = false;
    for (const LockedCompanion& companion : locked) {
      descriptions.push_back(describe(companion.library));
      is_locked_build = is_locked_build || companion.library.build_id == build_id;
    }
    if (is_locked_build) {
      continue;
    }
    if (const std::optional<LockedCompanion> found = identify(host, evidence, loaded)) {
      const std::string& path = loaded.object->real_path;
      DriftedCompanion each{path,
                            sformat("{}: locked {}, found {} at {}", loaded.soname,
                                    join(descriptions, " or "), describe(found->library), path)};
      if (std::ranges::find(drifted, each) == drifted.end()) {
        drifted.push_back(std::move(each));
      }
    }
  }
  return drifted;
}

} // namespace cuenv
