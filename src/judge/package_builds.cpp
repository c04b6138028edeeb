// framework-mismatch and package-conflict, for a package that is built for something else than it
// gets

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

void report_mismatch(const Evidence& evidence, const GpuPackage& package,
                     const std::string& message, const Detail& detail, Faults& faults)
{
  const Role role = Role::of(package, evidence.frameworks);
  faults.push_back(in_package(evidence, role,
                              {Code::framework_mismatch,
                               Severity::error,
                               message,
                               detail,
                               {Cause::Kind::build, role.module}}));
}

void check_choice(const Evidence& evidence, const GpuPackage& package, const Framework& framework,
                  const MissingBuild& missing, Faults& faults)
{
  const std::string offered =
      missing.offered.empty() ? "none for CUDA" : "those for CUDA " + join(missing.offered, ", ");
  if (!missing.variable.empty()) {
    report_mismatch(evidence, package,
                    sformat("{} makes {} open {}, which it does not have; it has {}",
                            missing.variable, package.describe(), missing.wanted, offered),
                    LaunchFault{LaunchFault::harmful_variable, missing.variable}, faults);
    return;
  }
  report_mismatch(evidence, package,
                  sformat("{} has no build for CUDA {}, which {} is built for; it has {}",
                          package.describe(), framework.cuda.text(), framework.describe(), offered),
                  PackageFault{PackageFault::no_build_for_cuda, package.package.name}, faults);
}

void check_same_cuda(const Evidence& evidence, const GpuPackage& package,
                     const Framework& framework, const CatalogEntry::Limit& limit, Faults& faults)
{
  const size_t count = std::min({limit.same_cuda, package.cuda.size(), framework.cuda.size()});
  if (package.cuda.first(count) != framework.cuda.first(count)) {
    report_mismatch(evidence, package,
                    sformat("{} is built for CUDA {} and {} for CUDA {}, so {}", package.describe(),
                            package.cuda.text(), framework.describe(), framework.cuda.text(),
                            limit.otherwise),
                    PackageFault{PackageFault::for_other_cuda, package.package.name}, faults);
  }
}

// For a distribution whose version is that of its CUDA.
PackageFault not_of_release(const std::string& name, const Version& cuda)
{
  return {PackageFault::unmet, sformat("{}=={}.*", name, cuda.text())};
}

void check_same_cuda_as_other(const Evidence& evidence, const GpuPackage& package,
                              const GpuPackage& other, const CatalogEntry::Limit& limit,
                              Faults& faults)
{
  const Version cuda = package.cuda.first(std::min(limit.same_cuda, other.cuda.size()));
  if (!other.cuda.starts_with(cuda)) {
    report_mismatch(evidence, package,
                    sformat("{} is built for CUDA {} and {} for CUDA {}, so {}", package.describe(),
                            package.cuda.text(), other.describe(), other.cuda.text(),
                            limit.otherwise),
                    not_of_release(other.package.name, cuda), faults);
  }
}

void check_age(const Evidence& evidence, const GpuPackage& package, const GpuPackage& other,
               const CatalogEntry::Limit& limit, Faults& faults)
{
  const auto release_of = [](const GpuPackage& each) {
    return Version::parse(leading_number(each.package.version)).first(2);
  };
  if (const GpuPackage* newer = evidence.package_named(limit.no_older_than);
      newer && release_of(other) < release_of(*newer)) {
    report_mismatch(evidence, package,
                    sformat("{} is given {}, which is older than {}, so {}", package.describe(),
                            other.describe(), newer->describe(), limit.otherwise),
                    not_of_release(other.package.name, release_of(*newer)), faults);
  }
}

void check_limit_on(const Evidence& evidence, const GpuPackage& package,
                    const CatalogEntry::Limit& limit, Faults& faults)
{
  const Requirement& requirement = *limit.requirement;
  const auto installed = evidence.stated_versions.find(requirement.name());
  if (installed != evidence.stated_versions.end()
      && requirement.admits(installed->second) == false) {
    faults.push_back(
        in_package(evidence, Role::of(package, evidence.frameworks),
                   {Code::package_conflict, Severity::error,
                    sformat("{} needs {}, but {} is installed, so {}", package.describe(),
                            requirement.text(), installed->second, limit.otherwise),
                    limit.advice.empty() ? PackageFault{PackageFault::unmet, requirement.text()}
                                         : PackageFault{PackageFault::on_no_index, limit.advice}}));
  }
}

// A wheel may hold such a module and never use it, so it counts only where it is imported.
void check_stale_module(const Evidence& evidence, const GpuPackage& package,
                        const NativeModule& module, Faults& faults)
{
  Role role = Role::of(package, evidence.frameworks);
  role.module = module.own_name;
  faults.push_back(
      in_package(evidence, role,
                 {Code::framework_mismatch,
                  reaches(evidence, role) ? Severity::error : Severity::note,
                  sformat("{} was built for another version of Python: its module is {}",
                          package.describe(), module.builds[0]),
                  PackageFault{PackageFault::incomplete, package.package.name},
                  {Cause::Kind::build, module.package_module}}));
}

} // namespace

void check_package_builds(const Evidence& evidence, Faults& faults)
{
  for (const GpuPackage& package : evidence.packages) {
    const Framework* framework = evidence.framework_named(package.framework);
    if (framework && package.missing_build && evidence.profile.gpu != GpuMode::off) {
      check_choice(evidence, package, *framework, *package.missing_build, faults);
    }
    for (const NativeModule& module : package.stale_modules) {
      check_stale_module(evidence, package, module, faults);
    }
    for (const CatalogEntry::Limit& limit : package.entry.limits) {
      const auto is_its_module = [&](const std::string& name) {
        return matches(name, limit.for_module);
      };
      if (!limit.for_module.empty() && std::ranges::none_of(evidence.reached, is_its_module)) {
        continue;
      }
      if (limit.requirement) {
        check_limit_on(evidence, package, limit, faults);
      }
      if (framework && limit.other.empty()) {
        check_same_cuda(evidence, package, *framework, limit, faults);
      }
      if (const GpuPackage* other = evidence.package_named(limit.other)) {
        check_same_cuda_as_other(evidence, package, *other, limit, faults);
        check_age(evidence, package, *other, limit, faults);
      }
    }
  }
}

} // namespace cuenv
