// missing-library, for a file that a distribution records and that is gone

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Whatever asks for the file says more, and has the same cause.
Fault describe(const GpuPackage& package, const std::string& path, Severity severity)
{
  return {.code = Code::missing_library,
          .severity = severity,
          .message = sformat("{} is installed, but its {} is gone", package.describe(), path),
          .detail = PackageFault{PackageFault::incomplete, package.package.name},
          .cause = {Cause::Kind::files, package.package.name},
          .is_symptom = true,
          .package = package.package.name};
}

void check_module(const Evidence& evidence, const GpuPackage& package, const NativeModule& module,
                  Faults& faults)
{
  const std::string& path = module.builds[0];
  if (module.is_optional && !contains(evidence.reached, module.own_name)) {
    faults.push_back(describe(package, path, Severity::note));
    return;
  }
  Role role = Role::of(package, evidence.frameworks);
  role.module = module.package_module;
  faults.push_back(in_package(evidence, role, describe(package, path, Severity::error)));
}

// It does harm only where it is asked for. If nothing answers then, that is a fault already.
void check_support_library(const Evidence& evidence, const GpuPackage& package,
                           const std::string& path, Faults& faults)
{
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    if (base_name(request.name) != base_name(path) || role.need == Need::optional) {
      continue;
    }
    if (object) {
      Fault fault = describe(package, path, Severity::warning);
      fault.message += sformat("; {} would load in its place", object->real_path);
      fault.is_symptom = false;
      faults.push_back(in_package(evidence, role, std::move(fault)));
    }
    return;
  }
  faults.push_back(describe(package, path, Severity::note));
}

} // namespace

void check_lost_files(const Evidence& evidence, Faults& faults)
{
  for (const GpuPackage& package : evidence.packages) {
    for (const NativeModule& module : package.lost_modules) {
      check_module(evidence, package, module, faults);
    }
    for (const std::string& path : package.lost_support_libraries) {
      check_support_library(evidence, package, path, faults);
    }
  }
}

} // namespace cuenv
