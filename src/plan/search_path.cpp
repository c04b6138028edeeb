#include "plan/search_path.hpp"

#include "catalog/libraries.hpp"
#include "gpu/this_machine.hpp"

#include <unordered_set>

namespace cuenv {
namespace {

enum class Holds { other, only_cuda, stubs };

Holds classify(Host& host, const std::string& directory)
{
  bool has_cuda = false;
  bool has_stub = base_name(tidy_path(directory)) == "stubs";
  bool has_other = false;
  for (const std::string& name : host.list_directory(directory)) {
    const LibraryKind kind = kind_of(name);
    if (stem_of(name) == "libcuda"
        && is_stub_driver(host, host.real_path(path_join(directory, name)))) {
      has_stub = true;
    } else if (kind == LibraryKind::pinned) {
      has_cuda = true;
    } else if (kind != LibraryKind::incidental && has(name, ".so")) {
      has_other = true;
    }
  }
  // A toolkit's stubs/ also has stand-ins for the driver's other libraries.
  if (has_stub && (!has_other || base_name(host.real_path(directory)) == "stubs")) {
    return Holds::stubs;
  }
  return has_cuda && !has_other ? Holds::only_cuda : Holds::other;
}

} // namespace

Strings library_path_for(Host& host, const Profile& profile, const Environment& environment,
                         CudaEntries cuda_entries)
{
  Strings entries = profile.library_path;
  std::unordered_set<std::string> seen(entries.begin(), entries.end());
  for (const std::string& directory : words(environment.text("LD_LIBRARY_PATH"), ":;")) {
    const Holds holds = classify(host, directory);
    if (holds != Holds::stubs && (holds != Holds::only_cuda || cuda_entries == CudaEntries::kept)
        && seen.insert(directory).second) {
      entries.push_back(directory);
    }
  }
  return entries;
}

} // namespace cuenv
