// missing-library

#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/absence.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

#include <algorithm>
#include <span>

namespace cuenv {
namespace {

// Why a name does not resolve, and what would make it.
struct Diagnosis {
  Cause cause;
  Fix fix;
  bool is_symptom = false;
};

// Names that one file misses for one reason.
struct Lack {
  Strings names;
  std::string needed_by;
  Role role;
  Severity severity;
  Diagnosis diagnosis;
};

Diagnosis diagnose_pinned(const Facts& facts, const Role& role, const std::string& name,
                          const Absence& absence)
{
  Host& host = *facts.host;
  const Toolchain* toolchain = facts.toolchain();
  const Cause incomplete{Cause::Kind::toolchain};
  const Version implied = cuda_of_soname(name);
  if (toolchain && implied && !toolchain->cuda->version.starts_with(implied)) {
    return {{Cause::Kind::build, role.module},
            Fix::by_setting("cuda", implied.text())
                .noting(sformat("{} belongs to that CUDA, so the other way is a build for CUDA {}",
                                name, toolchain->cuda->version.first(2).text()))};
  }
  if (toolchain && !toolchain->library(host, name).empty()) {
    return {
        incomplete,
        Fix::by_hand(
            "the toolchain has it, but the command sets LD_LIBRARY_PATH anew: put its entries in "
            "library_path instead")};
  }
  if (facts.is_ambient) {
    return {incomplete,
            under_cuenv(facts, absence.copies.empty() ? by_installing_toolchain(facts) : Fix())};
  }
  if (const Component* component = component_of(name);
      component && toolchain && toolchain->part_for(name).is_environments_wheel()) {
    const std::string wheel = wheel_name(component->wheel, toolchain->cuda->version[0]);
    const Package* installed = toolchain->part_for(name).package_of(name);
    const std::string series = is_cudnn(name) ? sformat("=={}.*", version_suffix(name)[0]) : "";
    return {{Cause::Kind::files, wheel},
            installed ? by_reinstalling(facts, *installed)
                      : Fix::by_running(pip_install(facts, {wheel + series}))};
  }
  return {incomplete, by_installing_toolchain(facts), true};
}

Diagnosis diagnose(const Facts& facts, const Role& role, const std::string& requested)
{
  const std::string name = base_name(requested);
  const Absence absence = absence_of(facts, role, requested);
  if (absence.lost_from) {
    return {{Cause::Kind::files, absence.lost_from->name},
            by_reinstalling(facts, *absence.lost_from)};
  }
  if (!absence.required_wheel.empty()) {
    return {{Cause::Kind::requirements, role.package}}; // one fix serves all of its wheels
  }
  if (is_pinned(name) && !is_private_copy(name)) {
    return diagnose_pinned(facts, role, name, absence);
  }
  if (kind_of(name) == LibraryKind::driver) {
    return {
        {Cause::Kind::driver_library},
        Fix::by_hand(
            "it comes with the NVIDIA driver: use a machine that has one, or start the container "
            "with `--gpus all`")};
  }
  if (!absence.copies.empty()) {
    const std::string directory = dir_name(absence.copies[0]);
    return {{Cause::Kind::files, directory}, by_adding_to_library_path(facts, directory)};
  }
  if (has(requested, "/")) {
    return {{}, by_restoring(facts, requested)};
  }
  return {{},
          Fix::by_hand(sformat("install the package that provides {}", name))
              .noting("or add its directory to library_path")};
}

// Each name once, with the most that its lack weighs.
std::vector<Lack> lacks_of(const Facts& facts)
{
  std::vector<Lack> lacks;
  std::map<std::string, std::pair<bool, Severity>> worst_by_name;
  for (const Simulation& simulation : facts.simulations) {
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      // Only a program that cannot even start without the driver is this rule's business.
      const bool is_left_to_probe =
          !role.framework.empty() && kind_of(request->name) == LibraryKind::driver;
      if (request->object != k_no_index || !request->bad_file.empty() || is_left_to_probe) {
        continue;
      }
      const bool is_preload = request->via == Via::preload;
      const Severity severity = is_preload ? Severity::warning : severity_of(role);
      const std::pair weight(facts.reaches(role), severity);
      auto& worst = worst_by_name[request->name];
      if (weight <= worst) {
        continue;
      }
      worst = weight;
      Lack lack{{request->name},
                is_preload ? "LD_PRELOAD" : simulation.requester_of(*request),
                role,
                severity,
                diagnose(facts, role, request->name)};
      if (const std::optional<Cause> misfit = misfit_of(facts, role);
          misfit && is_cuda_library(request->name)) {
        lack.diagnosis.cause = *misfit;
        lack.diagnosis.is_symptom = true;
      }
      if (!lacks.empty() && lacks.back().needed_by == lack.needed_by
          && lacks.back().severity == severity
          && lacks.back().diagnosis.cause == lack.diagnosis.cause
          && lack.diagnosis.cause != Cause()) {
        lacks.back().names.push_back(request->name);
      } else {
        lacks.push_back(std::move(lack));
      }
    }
  }
  return lacks;
}

// What the package of `role` requires and is not installed, among all that is missed.
Strings required_wheels(const Facts& facts, std::span<const Lack> lacks, const Role& role)
{
  Strings wheels;
  for (const Lack& lack : lacks) {
    for (const std::string& name : lack.names) {
      if (const std::string wheel = absence_of(facts, lack.role, name).required_wheel;
          lack.role.package == role.package && !wheel.empty()) {
        append_unique(wheels, wheel);
      }
    }
  }
  return wheels;
}

Finding describe(const Facts& facts, std::span<const Lack> lacks, const Lack& lack)
{
  Finding finding{.code = Code::missing_library,
                  .severity = lack.severity,
                  .message = sformat("{} needs {}, which {} not found", lack.needed_by,
                                     join(lack.names, ", "), lack.names.size() == 1 ? "is" : "are"),
                  .fix = lack.diagnosis.fix,
                  .cause = lack.diagnosis.cause,
                  .is_symptom = lack.diagnosis.is_symptom};
  if (const Framework* framework = facts.framework_of(lack.role);
      framework && framework->falls_back_to_cpu && is_cuda_library(lack.names[0])) {
    finding.message += sformat("; {} would go on without the GPU", framework->title);
  }
  const Absence absence = absence_of(facts, lack.role, lack.names[0]);
  if (absence.lost_from) {
    finding.message += sformat("\n{} is installed, but its {} is gone", absence.lost_from->name,
                               base_name(lack.names[0]));
  } else if (!absence.required_wheel.empty()) {
    const Strings wheels = required_wheels(facts, lacks, lack.role);
    finding.message += sformat("\n{} requires {}, which {} not installed", lack.role.package,
                               summarize(wheels, 3), wheels.size() == 1 ? "is" : "are");
    finding.fix = Fix::by_running(pip_install(facts, wheels));
  } else if (!absence.copies.empty()) {
    finding.message += sformat("\n{} is on this disk, off the search path: {}",
                               base_name(lack.names[0]), summarize(absence.copies, 3));
  }
  return in_package(facts, lack.role, std::move(finding));
}

} // namespace

Cause missing_library_cause(const Facts& facts, const Role& role, const std::string& requested)
{
  return misfit_of(facts, role).value_or(diagnose(facts, role, requested).cause);
}

void check_missing_libraries(const Facts& facts, Findings& findings)
{
  const std::vector<Lack> lacks = lacks_of(facts);
  for (const Lack& lack : lacks) {
    findings.push_back(describe(facts, lacks, lack));
  }
}

} // namespace cuenv
