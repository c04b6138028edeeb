// package-conflict, for what one GPU package requires of another. Many healthy environments have
// such a conflict, so it is a note until there is a sign of harm.

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Whether a fault about a library has already led to this wheel.
bool is_explained(const Evidence& evidence, const Requirement& requirement)
{
  return std::ranges::any_of(evidence.absent_wheels, [&](const auto& entry) {
    return std::ranges::any_of(entry.second, [&](const std::string& text) {
      const std::optional<Requirement> wheel = Requirement::parse(text);
      return wheel && wheel->name() == requirement.name();
    });
  });
}

Fault describe(const Evidence& evidence, const GpuPackage& package, const UnmetRequirement& unmet,
               Faults& earlier)
{
  const Role role = Role::of(package, evidence.frameworks);
  Fault fault{.code = Code::package_conflict,
              .severity = Severity::note,
              .message = sformat("{} requires {}, {}", package.describe(), unmet.requirement.text(),
                                 unmet.installed.empty()
                                     ? "which is not installed"
                                     : sformat("but {} is installed", unmet.installed)),
              .detail = PackageFault{PackageFault::unmet, unmet.requirement.text()},
              .package = role.package,
              .depends_on_reach = !unmet.absent_modules.empty()};
  if (unmet.is_between_parts) {
    fault.severity = Severity::error;
    fault.message += "\nthe parts of a framework work only in one release";
    return in_package(evidence, role, std::move(fault));
  }
  if (const auto imported = std::ranges::find_first_of(unmet.absent_modules, evidence.reached);
      imported != unmet.absent_modules.end() && reaches(evidence, role)) {
    fault.severity = Severity::error;
    fault.message += sformat(", so the import of {} fails", *imported);
    return fault;
  }
  // It explains a fault that lies in what the package was built for.
  Fault* explained = find_by(earlier, &Fault::cause, Cause{Cause::Kind::build, role.module});
  if (explained && explained->severity != Severity::note && role.is_extension) {
    // A framework is better kept, since much else is built on it.
    const Framework* framework = framework_of(evidence, role);
    if (!framework || Role::of(*framework).package != unmet.requirement.name()) {
      explained->detail = fault.detail;
    }
    fault.severity = Severity::warning;
    fault.cause = explained->cause;
    fault.is_symptom = true;
    return in_package(evidence, role, std::move(fault));
  }
  return fault;
}

// A library of the machine's that loads in place of an absent wheel's, where no other rule minds
// it.
void check_stand_ins(const Evidence& evidence, Faults& faults)
{
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    const Cause cause = cause_in(evidence, object.real_path);
    if (cause.kind == Cause::Kind::requirements && role.need != Need::optional
        && !find_by(faults, &Fault::cause, cause)) {
      faults.push_back(
          in_package(evidence, role,
                     {.code = Code::package_conflict,
                      .severity = Severity::warning,
                      .message = sformat("{} would load as {}, {}", simulation.cuda_name_of(object),
                                         object.real_path, route_of(simulation, object)),
                      .cause = cause}));
    }
  }
}

} // namespace

void check_unmet_requirements(const Evidence& evidence, Faults& faults)
{
  if (!evidence.absent_wheels.empty()) {
    check_stand_ins(evidence, faults);
  }
  for (const GpuPackage& package : evidence.packages) {
    for (const UnmetRequirement& unmet : package.unmet_requirements) {
      if (!is_explained(evidence, unmet.requirement)) {
        faults.push_back(describe(evidence, package, unmet, faults));
      }
    }
  }
}

} // namespace cuenv
