// Where a framework has to become another build, that is the one fix for all that is wrong with it
// and with what is built on it.

#include "catalog/releases.hpp"
#include "fix/findings.hpp"
#include "fix/move.hpp"
#include "fix/wheel_fixes.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// What is still worth saying of a finding's own fix once another takes its place.
std::string other_way_in(const Finding& finding)
{
  const ByHand* step = finding.fix.first<ByHand>();
  if (step && (step->reason == Manual::administrator || step->reason == Manual::shell)) {
    return "or " + step->text;
  }
  return finding.code == Code::cpu_only_build ? finding.fix.remark : "";
}

// One framework, and the findings that concern it.
class FrameworkReview {
public:
  FrameworkReview(const FixContext& context, const Framework& framework, const ToMend& all)
      : m_context(context),
        m_evidence(context.evidence),
        m_framework(framework),
        m_installed(build_as_installed(context, framework)),
        m_package(Role::of(framework).package)
  {
    m_findings = filtered(all, [this](const Finding* each) { return is_concerned(*each); });
  }

  void revise_fixes() const
  {
    if (m_findings.empty()) {
      return;
    }
    if (const CondaEnvironment* conda = conda_of(m_context, m_package)) {
      if (const Version major = needs_other_build() ? major_for_conda() : Version()) {
        replace_fixes(by_moving_in_conda(m_context, *conda, m_framework, major), false);
      } else if (is_unfit_for_machine()) {
        say_that_no_build_fits();
      }
    } else if (const std::optional<PackageBuild> build = choose()) {
      const bool is_kept = m_framework.is_gpu_build && build->version == m_installed.version
                           && build->cudas[0].first(2) == m_framework.cuda.first(2);
      replace_fixes(by_moving(m_context, m_framework.name, *build, faulty_extensions()), is_kept);
    } else if (is_for_cpu() && builds_of(m_framework.name, m_context.processor).empty()) {
      replace_fixes(by_taking_gpu_package(), false);
    } else if (is_unfit_for_machine()) {
      say_that_no_build_fits();
    }
    if (is_pin_shared()) {
      advise_separate_profiles();
    }
  }

private:
  bool is_concerned(const Finding& finding) const
  {
    if (const GpuPackage* package = m_evidence.package_named(finding.package)) {
      return package->framework == m_framework.name;
    }
    const Cause::Kind kind = finding.cause.kind;
    const bool is_of_its_cuda =
        (kind == Cause::Kind::driver_age || kind == Cause::Kind::device
         || kind == Cause::Kind::toolchain)
        && m_framework.cuda[0] == cuda_in_use(m_evidence)[0]
        && (!m_evidence.command || reaches(m_evidence, Role::of(m_framework)));
    return finding.package.empty() ? is_of_its_cuda : finding.package == m_package;
  }

  template <typename Predicate>
  bool has_fault(const Predicate& holds) const
  {
    return std::ranges::any_of(m_findings, [&](const Finding* each) { return holds(*each); });
  }

  bool is_for_cpu() const
  {
    return has_fault([](const Finding& each) {
      return each.code == Code::cpu_only_build && !each.fix.is_automatic();
    });
  }

  // What the probe or a missing call of the driver shows may have other causes than the build.
  bool is_unfit_for_machine() const
  {
    const std::vector<Device>& devices = m_evidence.machine.devices;
    const Cause first_gpu{Cause::Kind::device,
                          devices.empty() ? "" : dotted(devices[0].capability)};
    return m_framework.cuda && has_fault([&](const Finding& each) {
             return (each.cause.kind == Cause::Kind::driver_age || each.cause == first_gpu)
                    && !each.fix.is_automatic()
                    && ((each.package == m_package && !each.is_symptom)
                        || !runs_on(m_installed, m_evidence.machine));
           });
  }

  // Whether the pin serves another framework, which a change of it would lose.
  bool is_pin_shared() const
  {
    return contradicts_cuda_pin(m_evidence, m_framework)
           && std::ranges::any_of(m_evidence.frameworks, [&](const Framework& other) {
                const bool is_used = !m_evidence.command || reaches(m_evidence, Role::of(other))
                                     || !reaches(m_evidence, Role::of(m_framework));
                return other.cuda && is_used && !contradicts_cuda_pin(m_evidence, other);
              });
  }

  // A pin gives way to the build, unless there is more behind it than a line in the profile.
  bool must_follow_pin() const
  {
    const Profile& profile = m_evidence.profile;
    return contradicts_cuda_pin(m_evidence, m_framework)
           && (is_pin_shared() || m_evidence.lock.entry || profile.file.empty()
               || !profile.cuda_root.empty() || !runs_on(m_installed, m_evidence.machine));
  }

  bool needs_other_build() const
  {
    return is_for_cpu() || is_unfit_for_machine() || must_follow_pin();
  }

  // As after an install with --no-deps: most of what it requires of CUDA is not there.
  bool lacks_its_requirements() const
  {
    int unmet = 0;
    int all = 0;
    for (const Dependency& each : m_context.requirements) {
      if (each.requirer == m_package && !each.is_extra
          && is_cuda_distribution(each.requirement.name())) {
        const Package* wheel = installed_distribution(m_evidence, each.requirement.name());
        const bool is_met = wheel && each.requirement.admits(wheel->version) != false;
        if (!is_met && each.requirement.name() == "cuda-toolkit") {
          return true;
        }
        unmet += is_met ? 0 : 1;
        ++all;
      }
    }
    constexpr int k_few = 3; // these are named one by one
    return unmet > k_few && unmet * 2 > all;
  }

  // A build for another CUDA that an installed package requires by its name.
  std::optional<PackageBuild> choose_what_others_require() const
  {
    for (const Dependency& each : m_context.requirements) {
      const Version major = cuda_in_name(each.requirement.name());
      if (major && !each.is_extra && !each.is_installed
          && twin_of(m_package, major[0]) == each.requirement.name()) {
        return choose_build(
            m_context, {.framework = m_framework.name, .cuda = VersionSpec::starting_with(major)});
      }
    }
    return std::nullopt;
  }

  // A release that was put in without its requirements, among the wheels and the extensions of one
  // for another CUDA, is itself the one thing that is out of place.
  std::optional<PackageBuild> choose_what_it_displaced() const
  {
    const std::set<int> majors = majors_of_wheels(m_evidence);
    for (const Dependency& each : m_context.requirements) {
      if (!each.is_extra && each.requirement.name() == m_package && each.requirement.is_exact()
          && each.requirement.admits(m_framework.distribution->version) == false
          && majors.size() == 1 && !majors.contains(m_framework.cuda[0])) {
        return choose_build(m_context, {.framework = m_framework.name,
                                        .limit = each.requirement,
                                        .cuda = VersionSpec::starting_with({*majors.begin()})});
      }
    }
    return std::nullopt;
  }

  // The major of NVIDIA's wheels in the environment, where none of them is for the framework's.
  Version major_of_other_wheels() const
  {
    const std::set<int> majors = majors_of_wheels(m_evidence);
    const bool lacks_libraries = has_fault([](const Finding& each) {
      return each.code == Code::toolchain_not_found || each.code == Code::missing_library;
    });
    return lacks_libraries && !majors.empty() && !majors.contains(m_framework.cuda[0])
                   && !m_evidence.has_users_pin() && !m_installed.requires_its_cuda()
               ? Version{*majors.rbegin()}
               : Version();
  }

  Strings faulty_extensions() const
  {
    Strings names;
    for (const Finding* finding : m_findings) {
      if (misfit_extension(m_evidence, *finding)) {
        append_unique(names, finding->package);
      }
    }
    return names;
  }

  // What an extension that has no release for this framework requires of it.
  std::optional<Requirement> limit_of_stranded_extension() const
  {
    for (const Finding* finding : m_findings) {
      const GpuPackage* package = misfit_extension(m_evidence, *finding);
      if (!package || finding->fix.is_automatic()) {
        continue;
      }
      for (const UnmetRequirement& unmet : package->unmet_requirements) {
        if (unmet.requirement.name() == m_package) {
          return unmet.requirement;
        }
      }
    }
    return std::nullopt;
  }

  // Within the pin if that can be, and else outside it where the profile can be changed.
  std::optional<PackageBuild> choose_other_build() const
  {
    const std::set<int> majors = majors_of_wheels(m_evidence);
    BuildQuery query{.framework = m_framework.name,
                     .cuda = cuda_pinned(m_evidence),
                     .preferred_cuda = majors.empty() ? Version() : Version{*majors.rbegin()},
                     .wants_another = true};
    // Under a built-in profile, leaving that out is less of a change than another version is.
    query.keeps_version = m_evidence.profile.file.empty() && must_follow_pin()
                          && runs_on(m_installed, m_evidence.machine);
    std::optional<PackageBuild> build = choose_build(m_context, query);
    const bool may_leave_pin =
        m_evidence.profile.cuda_root.empty() && !is_pin_shared()
        && (is_for_cpu() || !runs_on(m_installed, m_evidence.machine) || is_unfit_for_machine());
    query.cuda.reset();
    return build || !may_leave_pin ? build : choose_build(m_context, query);
  }

  std::optional<PackageBuild> choose_twin(const Version& major) const
  {
    return major ? choose_build(m_context, {.framework = m_framework.name,
                                            .cuda = VersionSpec::starting_with(major),
                                            .keeps_version = true})
                 : std::nullopt;
  }

  std::optional<PackageBuild> choose() const
  {
    const bool is_incomplete = m_framework.cuda && m_framework.distribution
                               && (m_framework.lacks_part || lacks_its_requirements());
    if (needs_other_build() || (is_incomplete && !runs_on(m_installed, m_evidence.machine))) {
      return choose_other_build();
    }
    if (const std::optional<Requirement> limit = limit_of_stranded_extension()) {
      return choose_build(
          m_context,
          {.framework = m_framework.name, .limit = limit, .cuda = cuda_pinned(m_evidence)});
    }
    for (const std::optional<PackageBuild>& twin :
         {choose_what_others_require(), choose_twin(major_of_other_wheels())}) {
      if (twin) {
        return twin;
      }
    }
    return is_incomplete ? std::optional(choose_what_it_displaced().value_or(m_installed))
                         : std::nullopt;
  }

  // The newest that the pin and the machine allow, where that is not the installed one's.
  Version major_for_conda() const
  {
    const std::optional<VersionSpec> pinned = cuda_pinned(m_evidence);
    Version chosen;
    for (const Release& release : releases()) {
      const Version major = release.cuda.first(1);
      if (major >= first_on_pypi().first(1) && major[0] != m_framework.cuda[0]
          && runs_on({.cudas = {major}}, m_evidence.machine)
          && (!pinned || pinned->admits_some(major) || (!must_follow_pin() && !is_for_cpu()))) {
        chosen = major;
      }
    }
    return chosen;
  }

  // For a framework whose builds the catalog does not list.
  Fix by_taking_gpu_package() const
  {
    const std::string wheel = package_in(m_framework.gpu_package);
    if (!m_framework.distribution || wheel == m_package) {
      return {};
    }
    const bool has_version = m_framework.gpu_package.find_first_of("<>=") != std::string::npos;
    return by_changing(m_context, {.remove = {m_package},
                                   .install = {m_framework.gpu_package
                                               + (has_version ? "" : "==" + m_installed.version)}});
  }

  // A fix that is at odds with no part of `fix` stays where the framework does.
  void replace_fixes(const Fix& fix, bool is_kept) const
  {
    for (Finding* finding : m_findings) {
      const GpuPackage* package = m_evidence.package_named(finding->package);
      const ByHand* step = finding->fix.first<ByHand>();
      const bool is_extensions_own =
          package && !package->is_part_of_framework && finding->cause.kind == Cause::Kind::files;
      const bool is_outside_packages =
          finding->code == Code::missing_jit_tool
          || (step && step->reason == Manual::shell && !must_follow_pin());
      const ChangePackages* own = finding->fix.first<ChangePackages>();
      if (fix.actions.empty() || is_extensions_own || is_outside_packages
          || (is_kept && own && !own->reinstall.empty())) {
        continue;
      }
      const std::string admin_task = finding->fix.admin_task;
      finding->fix = fix.noting(other_way_in(*finding));
      finding->fix.admin_task = admin_task;
    }
  }

  void say_that_no_build_fits() const
  {
    if (const Strings names = m_evidence.machine.names(); names.size() > 1) {
      replace_fixes(
          Fix::by_hand(Manual::build,
                       sformat("no known build of {} for this Python runs on all of {}: give the "
                               "older and the newer machines an environment each",
                               m_framework.title, join(names, ", "))),
          false);
    }
  }

  void advise_separate_profiles() const
  {
    for (Finding* finding : m_findings) {
      if (finding->fix.first<SetProfileKey>() && !finding->fix.first<ChangePackages>()
          && finding->cause == Cause{Cause::Kind::build, m_framework.name}) {
        finding->fix = Fix::by_hand(
            Manual::project,
            sformat(
                "give {} a profile of its own with cuda = \"{}\", since another framework needs "
                "this one's",
                m_framework.title, series_of(m_framework.cuda).text()));
      }
    }
  }

  const FixContext& m_context;
  const Evidence& m_evidence;
  const Framework& m_framework;
  PackageBuild m_installed;
  std::string m_package;
  ToMend m_findings;
};

} // namespace

void revise_for_frameworks(const FixContext& context, const ToMend& findings)
{
  for (const Framework& framework : context.evidence.frameworks) {
    FrameworkReview(context, framework, findings).revise_fixes();
  }
}

} // namespace cuenv
