// The fix for a library that is not found, be it cuDNN, a part of CUDA or any other. It gives way
// only where the framework itself has to become another build, which fix/frameworks.cpp decides.

#include "catalog/libraries.hpp"
#include "catalog/modules.hpp"
#include "fix/faults/faults.hpp"
#include "fix/plan.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Whether the command needs the toolchain's own CUDA too, or for other reasons cannot leave it.
bool is_held_to_toolchain(const Evidence& evidence)
{
  const Version& cuda = evidence.toolchain()->cuda.version;
  const auto is_its = [&](const std::string& name) {
    return cuda_of_soname(name) && cuda.starts_with(cuda_of_soname(name));
  };
  return !evidence.profile.cuda || !evidence.profile.cuda_root.empty()
         || std::ranges::any_of(evidence.selection.pin.needed, is_its)
         || std::ranges::any_of(evidence.frameworks, [&](const Framework& framework) {
              return framework.cuda[0] == cuda[0] && reaches(evidence, Role::of(framework));
            });
}

Fix by_changing_cuda(const FixContext& context, const Role& role, const std::string& name,
                     const Version& implied, const Absence& absence)
{
  const Evidence& evidence = context.evidence;
  const std::string pinned = evidence.toolchain()->cuda.version.first(2).text();
  // Two majors can share a process, if each is in its wheels and nothing pins one.
  if (const std::optional<Fix> wheel =
          evidence.runs_on_wheels() && !evidence.has_users_pin() && !role.is_extension
              ? by_getting_library(context, role, name)
              : std::nullopt;
      wheel && wheel->remark.empty() && wheel->first<ChangePackages>()
      && wheel->first<ChangePackages>()->remove.empty()
      && !wheel->first<ChangePackages>()->install.empty()) {
    return *wheel;
  }
  if (!is_held_to_toolchain(evidence) && can_be_had(context, implied)) {
    return by_pinning(context, implied, {}, false)
        .noting(sformat("{} belongs to that CUDA, so the other way is a build for CUDA {}", name,
                        pinned));
  }
  return Fix::by_hand(Manual::build,
                      sformat("{} belongs to CUDA {}: use a build of {} for CUDA {}", name,
                              implied.text(), role.package.empty() ? "the program" : role.package,
                              pinned))
      .noting(absence.copies.empty() || !is_held_to_toolchain(evidence)
                  ? ""
                  : "or run the parts for each CUDA as two commands");
}

Fix by_getting_toolchain(const FixContext& context, const Shortfall& shortfall)
{
  const char* key = shortfall.product == Installation::Product::cudnn ? "cudnn_root" : "cuda_root";
  const Fix install = by_installing_toolchain(context);
  if (shortfall.root.empty()) {
    return install.noting(
        install.is_automatic() ? sformat("or set {} to an installation that you have", key) : "");
  }
  return Fix::by_hand(Manual::project,
                      sformat("correct {} in {}", key, context.evidence.profile.file))
      .noting(sformat("or remove that key and run `cuenv install {}`",
                      shell_word(context.evidence.profile.name)));
}

Fix by_completing_toolchain(const FixContext& context, const std::string& name,
                            const Absence& absence)
{
  if (context.evidence.is_ambient) {
    return under_cuenv(context.evidence,
                       absence.copies.empty() ? by_installing_toolchain(context) : Fix());
  }
  const Component* component = component_of(name);
  return component && (component->is_core || contains(context.evidence.selection.pin.needed, name))
             ? by_installing_toolchain(context)
             : Fix::by_hand(Manual::project,
                            sformat("set cuda_root to a whole toolkit, which has {}", name));
}

Fix by_keeping_cudnn(const FixContext& context, const Role& role, const std::string& name)
{
  const Package& installed = *context.evidence.toolchain()->part_for(name).package_of(name);
  return Fix::by_hand(Manual::build, sformat("install a release of {} that is built for cuDNN {}",
                                             role.package.empty() ? "the program" : role.package,
                                             Version::parse(installed.version)[0]))
      .noting(sformat("or, if nothing else needs {} {}, {}", installed.name, installed.version,
                      by_getting_library(context, role, name)->text()));
}

Fix by_providing(const FixContext& context, const Role& role, const std::string& requested,
                 const Absence& absence)
{
  if (!absence.copies.empty()) {
    return by_adding_to_library_path(context.evidence, dir_name(absence.copies[0]));
  }
  if (has(requested, "/")) {
    return by_restoring(context, requested, Harm::lost);
  }
  // Once the wheel is there, the next plan finds its copy.
  const std::optional<Fix> wheel =
      is_cuda_library(requested) && !is_private_copy(requested) && !role.package.empty()
          ? by_getting_library(context, role, requested)
          : std::nullopt;
  return wheel.value_or(by_getting_software(context, role.package, requested));
}

// Nothing if a library comes in no wheel, or in one that would spoil another package's.
std::optional<Fix> by_getting_missing_libraries(const FixContext& context,
                                                const std::string& package)
{
  Steps steps;
  for (const auto& [simulation, request, object, role] : all_requests(context.evidence)) {
    if (!simulation.is_missing(request) || !is_pinned(request.name) || role.need == Need::optional
        || role.package != package) {
      continue;
    }
    const std::optional<Fix> fix = by_getting_library(context, role, base_name(request.name));
    // A wheel that is there is not found for want of the rest.
    const ChangePackages* change = fix ? fix->first<ChangePackages>() : nullptr;
    if (change && change->install.empty()) {
      continue;
    }
    if (!fix || !fix->remark.empty() || !steps.add(*fix)) {
      return std::nullopt;
    }
  }
  return steps.actions().empty() ? std::nullopt : std::optional(Fix{steps.actions()});
}

// Of the libraries that do not resolve.
Strings missing_stems(const Evidence& evidence)
{
  Strings stems;
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    if (!object) {
      append_unique(stems, library_stem(request.name));
    }
  }
  return stems;
}

// The packages that have lost a library which is asked for, and the absent ones that others depend
// on, where they are CUDA's or are named after such a library.
ChangePackages what_conda_lacks(const Evidence& evidence, const CondaPrefix& records)
{
  ChangePackages change;
  const Strings stems = missing_stems(evidence);
  for (const std::string& dependency : records.absent_dependencies) {
    const auto is_named_after = [name = name_in(dependency)](const std::string& stem) {
      return name.starts_with("cuda") || name.starts_with("libcu")
             || has(name, lowercase(before(stem.starts_with("lib") ? stem.substr(3) : stem, "_")));
    };
    if (std::ranges::any_of(stems, is_named_after)) {
      change.install.push_back(dependency);
    }
  }
  for (const std::string& path : records.lost_libraries) {
    if (contains(stems, library_stem(path)) || is_pinned(base_name(path))) {
      const Package& owner = *records.owner_of(path);
      append_unique(change.reinstall, owner.name + "==" + owner.version + "=" + owner.build);
    }
  }
  return change;
}

// Whether a fault may lie in a file that a conda environment should have had.
bool may_be_condas(const Finding& finding)
{
  const bool is_of_files =
      finding.code == Code::missing_library || finding.code == Code::toolchain_not_found
      || finding.code == Code::foreign_library || finding.cause.kind == Cause::Kind::toolchain;
  // The file that one package lacks may be a link to what another has lost.
  const auto* own = finding.fix.first<ChangePackages>();
  return is_of_files
         && (!own || (own->tool.kind == PackageTool::Kind::conda && !own->reinstall.empty()));
}

} // namespace

Fix fix_for(const FixContext& context, const MissingLibrary& fault)
{
  const Evidence& evidence = context.evidence;
  if (fault.kind == MissingLibrary::no_toolchain) {
    return by_getting_toolchain(context, *evidence.selection.shortfall);
  }
  const Simulation& simulation = evidence.simulations[fault.process];
  const Request& request = simulation.closure.requests[fault.request];
  const Role& role = simulation.role_of(request);
  const std::string name = base_name(request.name);
  const Absence& absence = evidence.absence(role, request.name);
  switch (fault.kind) {
  case MissingLibrary::no_toolchain:
    break;
  case MissingLibrary::not_in_toolchain:
    return by_completing_toolchain(context, name, absence);
  case MissingLibrary::not_in_wheels:
    return by_getting_library(context, role, name).value_or(Fix());
  case MissingLibrary::for_other_cuda:
    return by_changing_cuda(context, role, name, fault.cuda, absence);
  case MissingLibrary::for_other_cudnn:
    return by_keeping_cudnn(context, role, name);
  case MissingLibrary::search_path_reset:
    return Fix::by_hand(Manual::project, "the toolchain has it, but the command sets "
                                         "LD_LIBRARY_PATH anew: put its entries in library_path "
                                         "instead");
  case MissingLibrary::lost_from_package:
    return by_reinstalling(context, *absence.lost_from,
                           absence.is_damaged ? Harm::damaged : Harm::lost);
  case MissingLibrary::of_driver:
    return Fix::by_hand(Manual::machine,
                        "it comes with the NVIDIA driver: use a machine that has one, or start "
                        "the container with `--gpus all`");
  case MissingLibrary::of_other_software:
    return by_providing(context, role, request.name, absence);
  }
  return {};
}

Fix by_getting_software(const FixContext& context, const std::string& package,
                        const std::string& library)
{
  const std::string software = software_with(library);
  const std::string task = software.empty()
                               ? "install the package that provides " + library
                               : sformat("install {}, which has {}", software, library);
  const Package* installed = installed_distribution(context.evidence, package);
  if (const std::string twin = headless_twin_of(package, library); installed && !twin.empty()) {
    const Package* other = installed_distribution(context.evidence, twin);
    ChangePackages change{.remove = {package}};
    (other ? change.reinstall : change.install)
        .push_back(twin + "==" + (other ? other : installed)->version);
    return by_changing(context, change).noting("or, to open windows, " + task);
  }
  return Fix::by_hand(Manual::system, task).noting("or add its directory to library_path");
}

Fix by_installing_absent_wheels(const FixContext& context, const std::string& package)
{
  return by_installing(context, context.evidence.absent_wheels.at(package));
}

void revise_for_lost_files(const FixContext& context, const ToMend& findings)
{
  for (Finding* finding : findings) {
    const GpuPackage* package = context.evidence.package_named(finding->package);
    const bool has_lost_module =
        package && find_by(package->lost_modules, &NativeModule::is_optional, false);
    if (has_lost_module && !finding->fix.is_automatic()
        && (finding->code == Code::missing_symbol || finding->code == Code::cpu_only_build)) {
      finding->fix = by_reinstalling(context, package->package);
    }
  }
  for (const CondaEnvironment& conda : context.condas) {
    const ChangePackages change = what_conda_lacks(context.evidence, conda.records);
    for (Finding* finding : findings) {
      if (!change.is_empty() && may_be_condas(*finding)) {
        finding->fix = by_changing(conda, change);
      }
    }
  }
}

void revise_for_wheels(const FixContext& context, const ToMend& findings)
{
  const Evidence& evidence = context.evidence;
  if (evidence.has_users_pin() || evidence.is_ambient || majors_of_wheels(evidence).empty()) {
    return;
  }
  for (Finding* finding : findings) {
    // The toolchain for a package that is yet to be installed is part of that fix.
    if (finding->fix.first<InstallToolchain>() && finding->cause.kind != Cause::Kind::absence) {
      finding->fix = by_getting_missing_libraries(context, finding->package).value_or(finding->fix);
    }
  }
}

} // namespace cuenv
