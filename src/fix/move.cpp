#include "fix/move.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "fix/toolchain_fixes.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// An installer takes 2.6.0+cpu for the 2.6.0 that "==" asks for, and not for that of "===".
std::string requirement_for(const Evidence& evidence, const std::string& wheel,
                            const PackageBuild& build)
{
  const Package* installed = installed_distribution(evidence, build.name());
  const bool would_pass =
      installed && build.variant.empty() && installed->version.starts_with(build.version + "+");
  return wheel + (would_pass ? "===" : "==") + build.full_version();
}

void use_index_of(const FixContext& context, const PackageBuild& build, ChangePackages& change)
{
  if (!build.variant.empty() && !context.torch_index.empty() && is_on_torch_index(build.name())) {
    change.index = sformat("{}/{}", context.torch_index, build.variant);
  }
}

// Whether the libraries are to come from a toolkit, and not from wheels.
bool has_toolkit_for(const Evidence& evidence, const PackageBuild& build)
{
  const Toolchain* toolchain = evidence.toolchain();
  return !evidence.profile.cuda_root.empty()
         || (toolchain && !evidence.runs_on_wheels() && !evidence.selection.shortfall
             && toolchain->cuda.version.starts_with(series_of(build.cudas[0])));
}

void swap_for_twin(const Evidence& evidence, const Package& package, int cuda_major,
                   ChangePackages& change)
{
  const std::string twin = twin_of(package.name, cuda_major);
  const Package* installed = installed_distribution(evidence, twin);
  append_unique(change.remove, package.name);
  append_unique(installed ? change.reinstall : change.install,
                twin + "==" + (installed ? installed : &package)->version);
  // The Python code may be in a distribution of its own, which is for every CUDA.
  const std::string front = without_cuda_suffix(package.name);
  if (contains(evidence.package_named(package.name)->entry.distributions, front)
      && !installed_distribution(evidence, front)) {
    append_unique(change.install, front + "==" + (installed ? installed : &package)->version);
  }
}

// Returns those that have no release for the build.
Strings add_companions(const FixContext& context, const std::string& framework,
                       const PackageBuild& build, const Strings& faulty, ChangePackages& change)
{
  const Evidence& evidence = context.evidence;
  Strings left_behind;
  const Framework* installed = evidence.framework_named(framework);
  const bool is_kept = installed && installed->cuda == build.cudas[0]
                       && before(installed->version, "+") == build.version;
  for (const GpuPackage* companion :
       framework == "torch" ? listed_companions(context) : std::vector<const GpuPackage*>()) {
    const Package& package = companion->package;
    const bool is_faulty = is_kept && contains(faulty, package.name);
    const auto is_for_framework = [&](const UnmetRequirement& unmet) {
      return unmet.requirement.name() == build.name();
    };
    if (is_kept && !is_faulty
        && std::ranges::none_of(companion->unmet_requirements, is_for_framework)) {
      continue;
    }
    if (const auto release = choose_companion(context, companion->entry.name, build, is_faulty);
        !release) {
      left_behind.push_back(package.name);
    } else if (release->full_version() != package.version) {
      change.install.push_back(requirement_for(evidence, release->name(), *release));
    }
  }
  for (const GpuPackage& package : evidence.packages) {
    if (package.framework == framework && !package.is_part_of_framework
        && twin_of(package.package.name, build.cudas[0][0]) != package.package.name) {
      swap_for_twin(evidence, package.package, build.cudas[0][0], change);
    }
  }
  return left_behind;
}

// The distributions of the framework itself that would lie over those of the new build.
void remove_other_builds(const Evidence& evidence, const std::string& name,
                         const PackageBuild& build, ChangePackages& change)
{
  const Framework* framework = evidence.framework_named(name);
  for (const GpuPackage& part : evidence.packages) {
    const std::string& wheel = part.package.name;
    if (!part.is_part_of_framework || part.framework != name || wheel == build.name()) {
      continue;
    }
    const bool is_in_the_way = cuda_in_name(wheel)
                                   ? cuda_in_name(wheel)[0] != build.cudas[0][0]
                                   : framework && Role::of(*framework).package == wheel;
    if (is_in_the_way) {
      append_unique(change.remove, wheel);
    }
  }
}

// A wheel with another major in its name has the same files as the new one, or is loaded before it.
void remove_colliding_wheels(const FixContext& context, int cuda_major, ChangePackages& change)
{
  Strings colliding;
  for (const Package& wheel : context.evidence.python->distributions) {
    if (wheel.name.starts_with("nvidia-") && twin_of(wheel.name, cuda_major) != wheel.name) {
      colliding.push_back(wheel.name);
    }
  }
  append(change.remove, unneeded_among(context, colliding, change));
}

// What the build's metadata allows, and the catalog or the GPU does not.
void add_limits(const FixContext& context, const std::string& name, const PackageBuild& build,
                bool takes_wheels, ChangePackages& change)
{
  const Evidence& evidence = context.evidence;
  for (const CatalogEntry::Limit& limit : entry_for(context, name, build.release.release).limits) {
    const Package* other =
        limit.requirement ? installed_distribution(evidence, limit.requirement->name()) : nullptr;
    if (other && limit.for_module.empty() && limit.requirement->admits(other->version) == false) {
      change.install.push_back(limit.requirement->text());
    }
  }
  if (takes_wheels && build.cudnn && !build.pins_cudnn && last_cudnn_for(evidence.machine)) {
    change.install.push_back(narrowed(context,
                                      wheel_name("cudnn", build.cudas[0][0])
                                          + cudnn_range(evidence.machine, build.cudnn),
                                      change));
  }
}

// "this leaves vllm without the torch==2.16.0 that it requires"; empty if nothing is broken.
std::string harm_of(const FixContext& context, const ChangePackages& change, Strings left_behind)
{
  Strings harms;
  for (const Dependency& each : context.requirements) {
    const std::string& name = each.requirement.name();
    const auto is_at_odds = [&](const std::string& text) {
      const std::optional<Requirement> asked = Requirement::parse(text);
      return asked && asked->name() == name && asked->is_exact()
             && each.requirement.admits(asked->bounds()[0]) == false;
    };
    if (!each.is_extra && stays(context.evidence, each.requirer, change)
        && (contains(change.remove, name) || std::ranges::any_of(change.install, is_at_odds))) {
      append_unique(harms, sformat("{} without the {} that it requires", each.requirer,
                                   each.requirement.text()));
      std::erase(left_behind, each.requirer);
    }
  }
  for (const std::string& name : left_behind) {
    harms.push_back(name + " without a build to go with it");
  }
  return harms.empty() ? "" : "this leaves " + summarize(harms, 3);
}

} // namespace

Fix by_moving(const FixContext& context, const std::string& name, const PackageBuild& build,
              const Strings& faulty)
{
  const Evidence& evidence = context.evidence;
  const Framework* framework = evidence.framework_named(name);
  const Version& cuda = build.cudas[0];
  const bool takes_wheels =
      build.requires_its_cuda()
      || (build.wheel != build.bare_wheel && !has_toolkit_for(evidence, build));
  ChangePackages change{
      .install = {requirement_for(evidence, takes_wheels ? build.wheel : build.bare_wheel, build)}};
  use_index_of(context, build, change);
  remove_other_builds(evidence, name, build, change);
  const bool keeps_cuda =
      framework && framework->is_gpu_build
      && (framework->cuda.starts_with(cuda) || cuda.starts_with(framework->cuda));
  const Package* installed = installed_distribution(evidence, build.name());
  const bool keeps_version = installed && installed->version == build.full_version();
  // An installer cannot tell two builds of one version apart.
  if (keeps_version && !keeps_cuda && build.bare_wheel == build.name()) {
    change.reinstall.push_back(build.name() + "==" + installed->version);
  }
  const Strings left_behind = add_companions(context, name, build, faulty, change);
  if (takes_wheels) {
    remove_colliding_wheels(context, cuda[0], change);
  }
  add_limits(context, name, build, takes_wheels, change);

  Fix fix = by_changing(context, change).noting(harm_of(context, change, left_behind));
  if (!keeps_cuda || !keeps_version) {
    fix = fix.then(by_pinning(context, cuda, build.cudnn, takes_wheels));
    fix.depends_on_gpu = true;
  }
  return fix;
}

Fix by_moving_in_conda(const FixContext& context, const CondaEnvironment& conda,
                       const Framework& framework, const Version& cuda_major)
{
  // JAX itself is plain Python.
  const std::string part = framework.name == "jax" ? "jaxlib" : Role::of(framework).package;
  const auto found = conda.records.distributions.find(part);
  if (found == conda.records.distributions.end()) {
    return {};
  }
  ChangePackages change{
      .install = {sformat("{}=={}=*cuda*", found->second.name, found->second.version),
                  sformat("cuda-version>={},<{}", cuda_major[0], cuda_major[0] + 1)}};
  if (const Version last = last_cudnn_for(context.evidence.machine)) {
    change.install.push_back(sformat("cudnn<{}.{}", last[0], last[1] + 1));
  }
  Fix fix = by_changing(conda, change).then(by_pinning(context, cuda_major, {}, true));
  fix.depends_on_gpu = true;
  return fix;
}

Fix by_replacing_companion(const FixContext& context, const PackageBuild& build)
{
  ChangePackages change{.install = {requirement_for(context.evidence, build.name(), build)}};
  use_index_of(context, build, change);
  return by_changing(context, change).noting(harm_of(context, change, {}));
}

Fix by_taking_twin(const FixContext& context, const Package& package, int cuda_major)
{
  ChangePackages change;
  swap_for_twin(context.evidence, package, cuda_major, change);
  return by_changing(context, change).noting(harm_of(context, change, {}));
}

} // namespace cuenv
