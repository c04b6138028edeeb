#include "verify/absence.hpp"

#include "python/required_wheels.hpp"
#include "toolchain/libraries.hpp"

#include <algorithm>
#include <span>

namespace cuenv {
namespace {

Strings copies_on_disk(const Facts& facts, const std::string& name)
{
  Host& host = *facts.host;
  Strings places = words(facts.inherited.text("LD_LIBRARY_PATH"), ":;");
  if (is_cuda_library(name)) {
    for (const Installation* installation : facts.discovery->all()) {
      for (const auto& library : installation->libraries) {
        append_unique(places, dir_name(library.second));
      }
    }
  }
  if (const std::optional<Python>& python = facts.target.python) {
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
          && !host.exists(path_join(dir_name(package->record), library.path))) {
        return *package;
      }
    }
  }
  return std::nullopt;
}

std::string required_wheel(const Facts& facts, const Role& role, const std::string& name)
{
  Host& host = *facts.host;
  const std::optional<Python>& python = facts.target.python;
  const Package* requirer = python ? python->distribution(role.package) : nullptr;
  const std::optional<RequiredWheel> wheel =
      requirer ? absent_wheel_for(host, *python, *requirer, name) : std::nullopt;
  // An extra counts as chosen where the rest of CUDA has come the same way.
  const bool runs_on_wheels = facts.toolchain() && facts.toolchain()->cuda->is_environments_wheel();
  return wheel && (!wheel->is_extra || runs_on_wheels) ? wheel->requirement : "";
}

} // namespace

Absence absence_of(const Facts& facts, const Role& role, const std::string& requested)
{
  Host& host = *facts.host;
  const std::string name = base_name(requested);
  return {copies_on_disk(facts, name), loser_of(host, facts.native_distributions, name),
          required_wheel(facts, role, name)};
}

} // namespace cuenv
