#include "observe/companions.hpp"

#include "catalog/libraries.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"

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
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    if (!object) {
      continue;
    }
    const std::string soname = simulation.cuda_name_of(*object);
    if (kind_of(soname) != LibraryKind::companion || !is_plain_word(soname)
        || is_private_copy(soname) || is_private_copy(object->path)) {
      continue;
    }
    const bool is_optional = role.need == Need::optional;
    if (LoadedCompanion* known = find_by(loaded, &LoadedCompanion::object, object)) {
      known->is_only_tried = known->is_only_tried && is_optional;
    } else {
      loaded.push_back({soname, object, is_optional});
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

std::string describe_companion(const LockedCompanion& companion)
{
  const LockedLibrary& library = companion.library;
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
  return mapped(builds, [](const auto& build) { return build.second; });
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
    const auto locked = filtered(entry.companions, [&](const LockedCompanion& companion) {
      return library_stem(companion.soname) == library_stem(loaded.soname);
    });
    if (locked.empty()) {
      continue;
    }
    // The package is not looked for yet, since a warm launch would look at every record again.
    const std::string build_id =
        LockedCompanion::of(host, loaded.soname, loaded.object->path, nullptr).library.build_id;
    const auto is_that_build = [&](const LockedCompanion& each) {
      return each.library.build_id == build_id;
    };
    if (std::ranges::any_of(locked, is_that_build)) {
      continue;
    }
    if (const std::optional<LockedCompanion> found = identify(host, evidence, loaded)) {
      const std::string& path = loaded.object->real_path;
      const std::string builds = join(mapped(locked, describe_companion), " or ");
      DriftedCompanion each{path, sformat("{}: locked {}, found {} at {}", loaded.soname, builds,
                                          describe_companion(*found), path)};
      if (std::ranges::find(drifted, each) == drifted.end()) {
        drifted.push_back(std::move(each));
      }
    }
  }
  return drifted;
}

} // namespace cuenv
