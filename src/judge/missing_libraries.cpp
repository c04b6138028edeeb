// missing-library

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Why a name does not resolve.
struct Reason {
  Cause cause;
  MissingLibrary detail;
  bool is_symptom = false;
};

// Names that one file misses for one reason.
struct Lack {
  Strings names;
  std::string needed_by;
  Role role;
  Severity severity;
  Reason reason;
};

// All majors of cuDNN come under one wheel's name, so an environment can hold only one of them.
bool is_other_cudnn_in_use(const Evidence& evidence, const Role& role, const Package& installed)
{
  return std::ranges::any_of(evidence.frameworks, [&](const Framework& framework) {
    return framework.cudnn[0] == Version::parse(installed.version)[0]
           && (role.is_extension || framework.name != role.framework);
  });
}

Reason reason_in_wheels(const Evidence& evidence, const Role& role, const std::string& name)
{
  const Toolchain& toolchain = *evidence.toolchain();
  const Package* installed = toolchain.part_for(name).package_of(name);
  if (installed && is_cudnn(name)
      && Version::parse(installed->version)[0] != version_suffix(name)[0]
      && is_other_cudnn_in_use(evidence, role, *installed)) {
    return {{Cause::Kind::build, role.module}, {MissingLibrary::for_other_cudnn}};
  }
  return {{Cause::Kind::files, wheel_name(component_of(name)->wheel, toolchain.cuda.version[0])},
          {MissingLibrary::not_in_wheels}};
}

Reason reason_in_toolchain(const Evidence& evidence, const Role& role, const std::string& name)
{
  const Toolchain* toolchain = evidence.toolchain();
  const Cause incomplete{Cause::Kind::toolchain};
  // Several majors share some sonames, and then the package tells which is meant.
  const Version implied =
      is_for_other_cuda(evidence, role) ? series_of(role.cuda) : cuda_of_soname(name);
  if (toolchain && implied && !toolchain->cuda.version.starts_with(implied)) {
    return {{Cause::Kind::build, role.module},
            {.kind = MissingLibrary::for_other_cuda, .cuda = implied}};
  }
  if (evidence.pinned_file(name)) {
    return {incomplete, {MissingLibrary::search_path_reset}};
  }
  if (!evidence.is_ambient && toolchain && toolchain->part_for(name).is_environments_wheel()
      && !wheel_with(evidence, role, name).empty()) {
    return reason_in_wheels(evidence, role, name);
  }
  return {incomplete, {MissingLibrary::not_in_toolchain}, !evidence.is_ambient};
}

Reason reason_in_files(const Evidence& evidence, const Role& role, const std::string& requested)
{
  const std::string name = base_name(requested);
  const Absence& absence = evidence.absence(role, requested);
  if (absence.lost_from) {
    return {{Cause::Kind::files, absence.lost_from->name},
            {MissingLibrary::lost_from_package},
            absence.is_damaged};
  }
  if (!absence.wheel_lacked_by.empty()) {
    return {{Cause::Kind::requirements, absence.wheel_lacked_by}, {MissingLibrary::not_in_wheels}};
  }
  if (is_pinned(name) && !is_private_copy(name)) {
    return reason_in_toolchain(evidence, role, name);
  }
  if (kind_of(name) == LibraryKind::driver) {
    return {{Cause::Kind::driver_library}, {MissingLibrary::of_driver}};
  }
  const Cause nowhere = role.is_at_import ? Cause{Cause::Kind::software, role.package} : Cause();
  return {absence.copies.empty() ? nowhere : Cause{Cause::Kind::files, dir_name(absence.copies[0])},
          {MissingLibrary::of_other_software}};
}

// A framework that cannot work here at all lacks CUDA's libraries for that reason.
Reason reason_for(const Evidence& evidence, const Role& role, const std::string& requested)
{
  Reason reason = reason_in_files(evidence, role, requested);
  if (const std::optional<Cause> misfit = misfit_of(evidence, role);
      misfit && is_cuda_library(requested)) {
    reason.cause = *misfit;
    reason.is_symptom = true;
  }
  return reason;
}

// Each name once, with the most that its lack weighs.
std::vector<Lack> lacks_of(const Evidence& evidence)
{
  std::vector<Lack> lacks;
  std::map<std::string, std::pair<bool, Severity>> worst_by_name;
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    if (!simulation.is_missing(request)) {
      continue;
    }
    const bool is_preload = request.via == Via::preload;
    const Severity severity = is_preload ? Severity::warning : severity_of(role);
    const std::pair weight(reaches(evidence, role), severity);
    auto& worst = worst_by_name[request.name];
    if (weight <= worst) {
      continue;
    }
    worst = weight;
    Lack lack{{request.name},
              is_preload ? "LD_PRELOAD" : simulation.requester_of(request),
              role,
              severity,
              reason_for(evidence, role, request.name)};
    lack.reason.detail.process = static_cast<size_t>(&simulation - evidence.simulations.data());
    lack.reason.detail.request = static_cast<size_t>(&request - simulation.closure.requests.data());
    if (!lacks.empty() && lacks.back().needed_by == lack.needed_by
        && lacks.back().severity == severity && lacks.back().reason.cause == lack.reason.cause
        && lack.reason.cause != Cause()) {
      lacks.back().names.push_back(request.name);
    } else {
      lacks.push_back(std::move(lack));
    }
  }
  return lacks;
}

Fault describe(const Evidence& evidence, const Lack& lack)
{
  Fault fault{.code = Code::missing_library,
              .severity = lack.severity,
              .message = sformat("{} needs {}, which {} not found", lack.needed_by,
                                 join(lack.names, ", "), lack.names.size() == 1 ? "is" : "are"),
              .detail = lack.reason.detail,
              .cause = lack.reason.cause,
              .is_symptom = lack.reason.is_symptom};
  if (lack.names.size() > 2) {
    fault.headline = sformat("{} needs {} libraries that are not found", base_name(lack.needed_by),
                             lack.names.size());
  }
  if (const Framework* framework = framework_of(evidence, lack.role);
      framework && framework->falls_back_to_cpu && !lack.role.is_extension
      && is_cuda_library(lack.names[0])) {
    fault.message += sformat("; {} would go on without the GPU", framework->title);
  }
  if (lack.role.builds > 1) {
    fault.message += sformat("\nnone of the {} builds of it that {} has can load", lack.role.builds,
                             lack.role.package);
  }
  const Absence& absence = evidence.absence(lack.role, lack.names[0]);
  if (absence.lost_from) {
    fault.message += sformat("\n{} is installed, but its {} is {}", absence.lost_from->name,
                             base_name(lack.names[0]), absence.is_damaged ? "damaged" : "gone");
  } else if (!absence.copies.empty() && absence.wheel_lacked_by.empty()) {
    fault.message += sformat("\n{} is on this disk, off the search path: {}",
                             base_name(lack.names[0]), summarize(absence.copies, 3));
  }
  return in_package(evidence, lack.role, std::move(fault));
}

} // namespace

Cause missing_library_cause(const Evidence& evidence, const Role& role,
                            const std::string& requested)
{
  return reason_for(evidence, role, requested).cause;
}

void check_missing_libraries(const Evidence& evidence, Faults& faults)
{
  for (const Lack& lack : lacks_of(evidence)) {
    faults.push_back(describe(evidence, lack));
  }
}

} // namespace cuenv
