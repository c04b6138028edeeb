#include "catalog/libraries.hpp"
#include "observe/observers.hpp"
#include "python/requirements.hpp"

namespace cuenv {
namespace {

Strings copies_on_disk(Host& host, const Plan& plan, const Evidence& evidence,
                       const std::string& name)
{
  Strings places = words(plan.intent.inherited.text("LD_LIBRARY_PATH"), ":;");
  if (is_cuda_library(name)) {
    for (const Installation* installation : Discovery(host, plan.selection.places).all()) {
      for (const auto& library : installation->libraries) {
        append_unique(places, dir_name(library.second));
      }
    }
  }
  if (const std::optional<Python>& python = evidence.python) {
    places.push_back(python->prefix + "/lib");
    for (const std::string& entry : python->path) {
      append(places, host.glob(entry, "nvidia/*/lib"));
    }
  }
  Strings copies;
  for (const std::string& place : places) {
    const std::string path = path_join(place, name);
    const auto is_same = [&](const std::string& copy) { return host.is_same_file(copy, path); };
    if (host.is_file(path) && base_name(place) != "stubs"
        && std::ranges::none_of(copies, is_same)) {
      copies.push_back(path);
    }
  }
  return copies;
}

void note_loss(Host& host, std::span<const NativeDistribution> distributions,
               const std::string& name, Absence& absence)
{
  for (const NativeDistribution& distribution : distributions) {
    for (const RecordedFile& library : distribution.libraries) {
      if (const std::string path =
              file_name_of(library.path) == name ? distribution.path_of(library) : "";
          !path.empty() && !ElfFile::open(host, path)->is_sound()) {
        absence.lost_from = distribution.package;
        absence.is_damaged = host.exists(path);
        return;
      }
    }
  }
}

// Puts a wheel on record for the package that lacks it, and returns that package's name. One that
// is there for another package already stays that one's, so that there is one fix.
std::string note_absent(Evidence& evidence, const std::string& package, const Dependency& wheel)
{
  for (const auto& [other, wheels] : evidence.absent_wheels) {
    for (const std::string& text : wheels) {
      if (const auto known = Requirement::parse(text);
          known && known->name() == wheel.requirement.name()) {
        return other;
      }
    }
  }
  evidence.absent_wheels[package].push_back(wheel.requirement.text());
  return package;
}

// If the package of `role` requires a wheel with the library `name` that is not installed, puts
// that on record and returns for whom. Otherwise nothing is returned.
std::string note_absent_wheel(Host& host, Evidence& evidence, const Role& role,
                              const std::string& name)
{
  const std::optional<Python>& python = evidence.python;
  const Package* requirer = python ? python->distribution(role.package) : nullptr;
  const Dependency* wheel =
      requirer ? absent_wheel_for(host, *python, *requirer, name, role.cuda) : nullptr;
  // An extra counts as chosen where the rest of CUDA has come the same way.
  if (!wheel || (wheel->is_extra && !evidence.runs_on_wheels())) {
    return {};
  }
  return note_absent(evidence, role.package, *wheel);
}

// The same for a library whose name tells no wheel: it is taken to be in one of the GPU packages
// that are required and absent.
std::string note_absent_packages(Host& host, Evidence& evidence, const Role& role)
{
  const GpuPackage* package = evidence.package_named(role.package);
  std::string lacking;
  if (!evidence.python || !package || package->is_from_conda) {
    return lacking;
  }
  for (const Dependency& each :
       dependencies_of(host, *evidence.python, package->package, Extent::transitive)) {
    const std::string& name = each.requirement.name();
    if (!each.is_installed && !each.is_extra
        && (is_cuda_distribution(name) || catalog_entry_for(host, name))) {
      lacking = note_absent(evidence, role.package, each);
    }
  }
  return lacking;
}

// Whether the user has asked for libraries from outside the Python environment.
bool is_pinned_elsewhere(const Evidence& evidence)
{
  return !evidence.profile.cudnn_root.empty()
         || (evidence.has_users_pin() && !evidence.runs_on_wheels());
}

// Where the machine has a copy of what a wheel should have brought, that loads in its place.
void note_stand_ins(Host& host, const Simulation& simulation, Evidence& evidence)
{
  if (!evidence.python || is_pinned_elsewhere(evidence)) {
    return;
  }
  for (const Object* object : simulation.objects()) {
    const auto library = evidence.libraries.find(object->real_path);
    const Role& role = simulation.role_of(*object);
    const Package* requirer = evidence.python->distribution(role.package);
    if (library != evidence.libraries.end() && requirer
        && !is_within(object->real_path, host.real_path(dir_name(requirer->record)))
        && library->second.stands_in_for.empty()) {
      library->second.stands_in_for =
          note_absent_wheel(host, evidence, role, simulation.cuda_name_of(*object));
    }
  }
}

} // namespace

void observe_absences(Host& host, const Plan& plan, Evidence& evidence)
{
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      if (!simulation.is_missing(*request)) {
        continue;
      }
      const Role& role = simulation.role_of(*request);
      const std::string name = base_name(request->name);
      if (const auto [known, is_new] = evidence.absences.try_emplace({role.package, request->name});
          is_new) {
        Absence& absence = known->second;
        absence.copies = copies_on_disk(host, plan, evidence, name);
        note_loss(host, evidence.native_distributions, name, absence);
        absence.wheel_lacked_by = note_absent_wheel(host, evidence, role, name);
        if (absence.wheel_lacked_by.empty() && !absence.lost_from && !is_pinned(name)) {
          absence.wheel_lacked_by = note_absent_packages(host, evidence, role);
        }
      }
    }
    note_stand_ins(host, simulation, evidence);
  }
}

} // namespace cuenv
