

#include "catalog/libraries.hpp"
#include "observe/observers.hpp"
#include "python/required_wheels.hpp"

#include <algorithm>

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

std::optional<Package> loser_of(Host& host, std::span<const NativeDistribution> distributions,
                                const std::string& name)
{
  for (const auto& [package, libraries] : distributions) {
    for (const RecordedFile& library : libraries) {
      if (file_name_of(library.path) == name
          && !host.exists(path_join(dir_name(package.record), library.path))) {
        return package;
      }
    }
  }
  return std::nullopt;
}

std::string required_wheel(Host& host, const Evidence& evidence, const Role& role,
                           const std::string& name)
{
  const std::optional<Python>& python = evidence.python;
  const Package* requirer = python ? python->distribution(role.package) : nullptr;
  const std::optional<RequiredWheel> wheel =
      requirer ? absent_wheel_for(host, *python, *requirer, name) : std::nullopt;
  // An extra counts as chosen where the rest of CUDA has come the same way.
  const bool runs_on_wheels =
      evidence.toolchain() && evidence.toolchain()->cuda.is_environments_wheel();
  return wheel && (!wheel->is_extra || runs_on_wheels) ? wheel->requirement : "";
}

} // namespace

std::map<std::pair<std::string, std::string>, Absence>
observe_absences(Host& host, const Plan& plan, const Evidence& evidence)
{
  std::map<std::pair<std::string, std::string>, Absence> absences;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      const std::pair key(role.package, request->name);
      if (simulation.is_missing(*request) && !absences.contains(key)) {
        const std::string name = base_name(request->name);
        absences[key] = {copies_on_disk(host, plan, evidence, name),
                         loser_of(host, evidence.native_distributions, name),
                         required_wheel(host, evidence, role, name)};
      }
    }
  }
  return absences;
}

} // namespace cuenv
