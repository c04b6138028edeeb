// framework-mismatch and package-conflict, for a package that is built for something else than it
// gets

#include "judge/blame.hpp"
#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

void report_mismatch(const Evidence& evidence, const GpuPackage& package,
                     const std::string& message, const Fix& fix, Findings& findings)
{
  const Role role = Role::of(package, evidence.frameworks);
  findings.push_back(in_package(evidence, role,
                                {Code::framework_mismatch,
                                 Severity::error,
                                 message,
                                 fix,
                                 {Cause::Kind::build, role.module}}));
}

void check_choice(const Evidence& evidence, const GpuPackage& package, const Framework& framework,
                  const MissingBuild& missing, Findings& findings)
{
  const std::string offered =
      missing.offered.empty() ? "none for CUDA" : "those for CUDA " + join(missing.offered, ", ");
  if (!missing.variable.empty()) {
    report_mismatch(evidence, package,
                    sformat("{} makes {} open {}, which it does not have; it has {}",
                            missing.variable, package.describe(), missing.wanted, offered),
                    Fix::by_hand(Manual::shell, "unset " + missing.variable), findings);
    return;
  }
  report_mismatch(
      evidence, package,
      sformat("{} has no build for CUDA {}, which {} is built for; it has {}", package.describe(),
              framework.cuda.text(), framework.describe(), offered),
      Fix::by_hand(Manual::build, sformat("install a release of {} that has a build for CUDA {}",
                                          package.package.name, framework.cuda.text())),
      findings);
}

void check_same_cuda(const Evidence& evidence, const GpuPackage& package,
                     const Framework& framework, const CatalogEntry::Limit& limit,
                     Findings& findings)
{
  const size_t count = std::min({limit.same_cuda, package.cuda.size(), framework.cuda.size()});
  if (package.cuda.first(count) != framework.cuda.first(count)) {
    report_mismatch(
        evidence, package,
        sformat("{} is built for CUDA {} and {} for CUDA {}, so {}", package.describe(),
                package.cuda.text(), framework.describe(), framework.cuda.text(), limit.otherwise),
        Fix::by_hand(Manual::build,
                     sformat("install the build of {} that goes with {} for CUDA {}",
                             package.package.name, framework.describe(), framework.cuda.text())),
        findings);
  }
}

// For a distribution whose version is that of its CUDA.
Fix by_matching(const Evidence& evidence, const std::string& name, const Version& cuda)
{
  return by_installing(evidence, {sformat("{}=={}.*", name, cuda.text())});
}

void check_same_cuda_as_other(const Evidence& evidence, const GpuPackage& package,
                              const GpuPackage& other, const CatalogEntry::Limit& limit,
                              Findings& findings)
{
  const Version cuda = package.cuda.first(std::min(limit.same_cuda, other.cuda.size()));
  if (!other.cuda.starts_with(cuda)) {
    report_mismatch(evidence, package,
                    sformat("{} is built for CUDA {} and {} for CUDA {}, so {}", package.describe(),
                            package.cuda.text(), other.describe(), other.cuda.text(),
                            limit.otherwise),
                    by_matching(evidence, other.package.name, cuda), findings);
  }
}

void check_age(const Evidence& evidence, const GpuPackage& package, const GpuPackage& other,
               const CatalogEntry::Limit& limit, Findings& findings)
{
  const auto release_of = [](const GpuPackage& each) {
    return Version::parse(leading_number(each.package.version)).first(2);
  };
  if (const GpuPackage* newer = evidence.package_named(limit.no_older_than);
      newer && release_of(other) < release_of(*newer)) {
    report_mismatch(evidence, package,
                    sformat("{} is given {}, which is older than {}, so {}", package.describe(),
                            other.describe(), newer->describe(), limit.otherwise),
                    by_matching(evidence, other.package.name, release_of(*newer)), findings);
  }
}

void check_limit_on(const Evidence& evidence, const GpuPackage& package,
                    const Requirement& requirement, const std::string& otherwise,
                    Findings& findings)
{
  const auto installed = evidence.stated_versions.find(requirement.name());
  if (installed != evidence.stated_versions.end()
      && requirement.admits(installed->second) == false) {
    findings.push_back(
        in_package(evidence, Role::of(package, evidence.frameworks),
                   {Code::package_conflict, Severity::error,
                    sformat("{} needs {}, but {} is installed, so {}", package.describe(),
                            requirement.text(), installed->second, otherwise),
                    by_installing(evidence, {requirement.text()})}));
  }
}

// A wheel may hold such a module and never use it, so it counts only where it is imported.
void check_stale_module(const Evidence& evidence, const GpuPackage& package,
                        const NativeModule& module, Findings& findings)
{
  Role role = Role::of(package, evidence.frameworks);
  role.module = module.own_name;
  findings.push_back(
      in_package(evidence, role,
                 {Code::framework_mismatch,
                  reaches(evidence, role) ? Severity::error : Severity::note,
                  sformat("{} was built for another version of Python: its module is {}",
                          package.describe(), module.builds[0]),
                  by_reinstalling(evidence, package.package),
                  {Cause::Kind::build, module.package_module}}));
}

} // namespace

void check_package_builds(const Evidence& evidence, Findings& findings)
{
  for (const GpuPackage& package : evidence.packages) {
    const Framework* framework = evidence.framework_named(package.framework);
    if (framework && package.missing_build && evidence.profile.gpu != GpuMode::off) {
      check_choice(evidence, package, *framework, *package.missing_build, findings);
    }
    for (const NativeModule& module : package.stale_modules) {
      check_stale_module(evidence, package, module, findings);
    }
    for (const CatalogEntry::Limit& limit : package.entry.limits) {
      if (limit.requirement) {
        check_limit_on(evidence, package, *limit.requirement, limit.otherwise, findings);
      }
      if (framework && limit.other.empty()) {
        check_same_cuda(evidence, package, *framework, limit, findings);
      }
      if (const GpuPackage* other = evidence.package_named(limit.other)) {
        check_same_cuda_as_other(evidence, package, *other, limit, findings);
        check_age(evidence, package, *other, limit, findings);
      }
    }
  }
}

} // namespace cuenv
