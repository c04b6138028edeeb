// The fix for one package that is absent, incomplete or the wrong build. fix/extensions.cpp and
// fix/frameworks.cpp may find a better one, since they see all the faults together.

#include "catalog/releases.hpp"
#include "fix/faults/faults.hpp"
#include "fix/move.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

std::optional<Fix> by_adding(const FixContext& context, const AbsentPackage& absent)
{
  const Evidence& evidence = context.evidence;
  const Strings distributions = entry_for(context, absent.name, {}).distributions;
  if (distributions.empty()) {
    const std::string wanted = requirement_with(context, absent.name);
    return wanted.empty() ? std::nullopt : std::optional(by_installing(context, {wanted}));
  }
  const auto is_its = [&](const Requirement& each) {
    return matches_any(each.name(), distributions);
  };
  const Dependency* demand = find_where(context.requirements, [&](const Dependency& each) {
    return !each.is_extra && is_its(each.requirement);
  });
  // A profile is for one release of its framework, which is not to be guessed at.
  if (contains(evidence.profile.frameworks, absent.name) && !demand
      && std::ranges::none_of(evidence.profile.requirements, is_its)) {
    return std::nullopt;
  }
  const Framework* torch = evidence.framework_named("torch");
  if (absent.is_framework) {
    if (const auto build =
            choose_build(context, {.framework = absent.name, .cuda = cuda_pinned(evidence)})) {
      return by_moving(context, absent.name, *build);
    }
  } else if (torch && torch->cuda) {
    if (const auto build =
            choose_companion(context, absent.name, build_as_installed(context, *torch), false)) {
      return by_replacing_companion(context, *build);
    }
  }
  return demand ? std::optional(by_installing(context, {demand->requirement.text()}))
                : std::nullopt;
}

// It is installed, unless there is a sign that the command was meant for another environment.
Fix by_getting_package(const FixContext& context, const std::string& name)
{
  const AbsentPackage& absent =
      *find_by(context.evidence.absent_packages, &AbsentPackage::name, name);
  const bool is_meant_for_this_one =
      context.is_environment && !absent.may_be_found && absent.local_environment.empty();
  if (const std::optional<Fix> fix =
          is_meant_for_this_one ? by_adding(context, absent) : std::nullopt) {
    return fix->noting("if the project has another environment, activate that instead");
  }
  if (contains(context.evidence.profile.frameworks, name)) {
    return Fix::by_hand(Manual::shell,
                        sformat("activate the project's environment, or install there the release "
                                "of {} that the profile is for",
                                name));
  }
  return Fix::by_hand(
      Manual::shell,
      absent.local_environment.empty()
          ? sformat("activate the project's environment, or install {} in this one", name)
          : sformat("activate the environment that has it: `source {}`",
                    shell_word(absent.local_environment + "/bin/activate")));
}

Fix by_building_for_cuda(const Evidence& evidence, const Framework& framework)
{
  const bool would_option_help = evidence.profile.gpu == GpuMode::required
                                 && !contains(evidence.profile.frameworks, framework.name);
  return Fix::by_hand(Manual::build, sformat("install a build of {} for CUDA", framework.title))
      .noting(sformat("if it is meant for the CPU, {}add ignore = [\"cpu-only-build\"]",
                      would_option_help ? "pass `--gpu optional` or " : ""));
}

Fix by_following_build(const FixContext& context, const Framework& framework)
{
  const Evidence& evidence = context.evidence;
  // One who names a built-in profile means its pin.
  if (evidence.profile.file.empty()) {
    return Fix::by_hand(Manual::shell, "use the profile auto");
  }
  const Version series = series_of(framework.cuda);
  const bool is_pin_free = evidence.profile.cuda_root.empty() && can_be_had(context, series);
  return is_pin_free || !contradicts_cuda_pin(evidence, framework)
             ? by_pinning(context, framework.cuda, framework.cudnn, false)
             : Fix::by_hand(Manual::project,
                            sformat("set cuda_root to an installation of CUDA {}", series.text()));
}

Fix by_restoring_version(const FixContext& context, const Package& package)
{
  return PackageVersion::parse(package.version)
                 && context.evidence.stated_versions.at(package.name).empty()
             ? by_reinstalling(context, package, Harm::damaged)
             : Fix::by_hand(Manual::build,
                            sformat("install a release of {} with a usual version", package.name));
}

} // namespace

Fix fix_for(const FixContext& context, const PackageFault& fault)
{
  const Evidence& evidence = context.evidence;
  const Framework* framework = evidence.framework_named(fault.subject);
  const GpuPackage* package = evidence.package_named(fault.subject);
  switch (fault.kind) {
  case PackageFault::no_environment:
    return Fix::by_running({"python3", "-m", "venv", evidence.profile.python})
        .noting("or correct the path");
  case PackageFault::not_installed:
    return by_getting_package(context, fault.subject);
  case PackageFault::unmet:
    return by_installing_with_dependents(context, {fault.subject});
  case PackageFault::on_no_index:
    return Fix::by_hand(Manual::build, fault.subject);
  case PackageFault::cpu_build:
    return by_building_for_cuda(evidence, *framework);
  case PackageFault::off_the_pin:
    return by_following_build(context, *framework)
        .noting("or install another build of " + framework->title);
  case PackageFault::for_other_python:
    return framework->distribution
               ? by_reinstalling(context, *framework->distribution)
               : Fix::by_hand(Manual::build,
                              sformat("install {} for this Python", framework->title));
  case PackageFault::not_understood:
    return Fix::by_hand(Manual::diagnosis, "see what really loads with `cuenv trace`")
        .noting(framework->distribution
                    ? "if the installation is damaged, "
                          + by_reinstalling(context, *framework->distribution).text()
                    : "");
  case PackageFault::incomplete:
    return by_reinstalling(context, package->package);
  case PackageFault::no_build_for_cuda:
    return Fix::by_hand(Manual::build,
                        sformat("install a release of {} that has a build for CUDA {}",
                                fault.subject,
                                evidence.framework_named(package->framework)->cuda.text()));
  case PackageFault::for_other_cuda:
    framework = evidence.framework_named(package->framework);
    return Fix::by_hand(Manual::build,
                        sformat("install the build of {} that goes with {} for CUDA {}",
                                fault.subject, framework->describe(), framework->cuda.text()));
  case PackageFault::no_version:
    return by_restoring_version(context, *evidence.python->distribution(fault.subject));
  }
  return {};
}

Fix fix_for(const FixContext& context, const OverwrittenFile& fault)
{
  return fault.others.empty()
             ? by_reinstalling(context, {.name = fault.rightful_owner, .version = fault.version})
             : by_changing(context, {.remove = fault.others});
}

} // namespace cuenv
