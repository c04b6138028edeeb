#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "observe/companions.hpp"
#include "observe/observers.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// A stored copy of the locked builds must not paper over wheels that have changed.
Strings drift_in_wheels(Host& host, const Evidence& evidence, const LockEntry& entry)
{
  Strings lines;
  Discovery discovery(host, evidence.selection.places);
  for (const Installation* own : discovery.in(Source::environment)) {
    const bool is_cuda = own->product == Installation::Product::cuda;
    const bool is_chosen = evidence.toolchain() && evidence.toolchain()->has_part(*own);
    if (!is_chosen && own->version[0] == Version::parse(is_cuda ? entry.cuda : entry.cudnn)[0]) {
      append(lines, entry.drift_within(host, *own));
    }
  }
  return lines;
}

// The pinned libraries that load and that the lock does not know of.
Strings unlocked_libraries(const Evidence& evidence, const LockEntry& entry)
{
  Strings lines;
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    if (evidence.pinned_file(object.soname) && !is_private_copy(object.path)
        && !entry.libraries.contains(object.soname) && role.need != Need::optional) {
      append_unique(lines, sformat("{}: locked none, found {}", object.soname, object.real_path));
    }
  }
  return lines;
}

} // namespace

Drift observe_drift(Host& host, const Evidence& evidence)
{
  Drift drift;
  const std::optional<LockEntry>& entry = evidence.lock.entry;
  if (entry && entry->is_from_environment) {
    drift.in_wheels = drift_in_wheels(host, evidence, *entry);
  }
  if (entry && evidence.toolchain() && drift.in_wheels.empty()) {
    drift.in_toolchain = entry->drift_of(host, *evidence.toolchain());
    append(drift.in_toolchain, unlocked_libraries(evidence, *entry));
  }
  if (entry) {
    drift.in_companions = drift_in_companions(host, evidence, *entry);
  }
  return drift;
}

ToolchainEvidence observe_toolchain_files(Host& host, const Evidence& evidence)
{
  const Toolchain* toolchain = evidence.toolchain();
  if (!toolchain) {
    return {};
  }
  ToolchainEvidence found{.has_all_that_is_needed =
                              toolchain->lacks(host, evidence.selection.pin.needed).empty()};
  const auto look_up = [&](const std::string& name) {
    if (is_pinned(name) && !found.files.contains(name)) {
      if (const std::string path = toolchain->library(host, name); !path.empty()) {
        found.files[name] = {path, host.real_path(path)};
      }
    }
  };
  for (const RequestInProcess& each : all_requests(evidence)) {
    look_up(base_name(each.request.name));
  }
  for (const ObjectInProcess& each : all_objects(evidence)) {
    look_up(each.object.soname);
  }
  // The probe opens the toolchain's libraries whether or not the command does.
  look_up("libcublas.so");
  look_up("libcudnn.so");
  for (const Installation* part : toolchain->parts()) {
    for (const auto& [name, path] : part->libraries) {
      if (!host.is_file(path)) {
        found.lost_files.push_back({host.real_path(path), ElfFile::open(host, path)->problem});
      }
    }
  }
  return found;
}

} // namespace cuenv
