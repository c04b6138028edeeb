#include "fix/wheel_fixes.hpp"

#include "catalog/builds.hpp"
#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "util/format.hpp"
#include "version/limits.hpp"

#include <ranges>

namespace cuenv {
namespace {

// The version of one of NVIDIA's wheels in the CUDA release that most of the others are from.
std::string version_beside_siblings(const Evidence& evidence, const std::string& name)
{
  for (const Release& release : releases()) {
    std::string own;
    int installed = 0;
    int agreeing = 0;
    for (const auto& [component, version] : release.wheels) {
      const std::string wheel = wheel_name(component, release.cuda[0]);
      if (wheel == name) {
        own = version;
      } else if (const Package* sibling = installed_distribution(evidence, wheel)) {
        ++installed;
        agreeing += sibling->version == version ? 1 : 0;
      }
    }
    if (!own.empty() && agreeing * 2 > installed) {
      return own;
    }
  }
  return {};
}

// The newest cuDNN of this name that the GPU and `limits` allow; empty where the GPU sets no limit.
std::string cudnn_for_gpu(const FixContext& context, const std::string& name, const Limits& limits)
{
  const Version last = last_cudnn_for(context.evidence.machine);
  for (const PackageBuild& build : std::views::reverse(builds_of("cudnn", context.processor))) {
    if (last && build.wheel == name && last >= build.release.release.first(2)
        && all_admit(limits, build.version)) {
      return build.version;
    }
  }
  return {};
}

// Nothing records which extras were chosen. Where a package has one for each CUDA, that of the
// wheels counts. One that only pins what the package requires anyway does not.
bool is_likely_chosen(const Evidence& evidence, const Dependency& extra,
                      const std::vector<const Dependency*>& all)
{
  const std::set<int> majors = majors_of_wheels(evidence);
  const std::optional<Requirement> of_wheels = Requirement::parse(
      sformat("{}=={}.*", extra.requirement.name(), majors.empty() ? 0 : *majors.rbegin()));
  const auto rules_it_out = [&](const Dependency* other) {
    if (other->requirer != extra.requirer) {
      return false;
    }
    return other->is_extra ? !can_all_be_met({extra.requirement, other->requirement})
                                 && !(of_wheels && can_all_be_met({extra.requirement, *of_wheels}))
                           : extra.requirement.is_exact();
  };
  return evidence.package_named(extra.requirer) && std::ranges::none_of(all, rules_it_out);
}

// What packages require of a distribution: outright first, and then with the extras of GPU
// packages.
std::vector<const Dependency*> demands_on(const FixContext& context, const std::string& name,
                                          const ChangePackages& change)
{
  std::vector<const Dependency*> all;
  for (const Dependency& each : context.requirements) {
    if (each.requirement.name() == name && stays(context.evidence, each.requirer, change)) {
      all.push_back(&each);
    }
  }
  auto demands = filtered(all, [](const Dependency* each) { return !each->is_extra; });
  const auto is_chosen_extra = [&](const Dependency* each) {
    return each->is_extra && is_likely_chosen(context.evidence, *each, all);
  };
  append(demands, filtered(all, is_chosen_extra));
  return demands;
}

// The builds of a distribution for other CUDAs. They have the same files, or for CUDA 13 are
// loaded in its place by a package that looks in the older folders first.
Strings installed_twins(const Evidence& evidence, const std::string& name)
{
  Strings twins;
  if (evidence.python && (cuda_in_name(name) || name.starts_with("nvidia-"))) {
    for (const Package& other : evidence.python->distributions) {
      if (other.name != name && cuda_in_name(other.name)
          && without_cuda_suffix(other.name) == without_cuda_suffix(name)) {
        twins.push_back(other.name);
      }
    }
  }
  return twins;
}

// Whether a package that stays loads a library of a wheel for its own CUDA, required or not.
bool is_loaded_from(const Evidence& evidence, const std::string& wheel,
                    const ChangePackages& change)
{
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    const Framework* framework = framework_of(evidence, role);
    const std::string user = framework ? Role::of(*framework).package : role.package;
    if (role.cuda[0] == cuda_in_name(wheel)[0] && is_cuda_library(object.path)
        && stays(evidence, user, change) && !contains(change.remove, role.package)
        && !(framework && framework->lacks_part)) {
      const Package* owner = owner_of(evidence, object.real_path);
      if (owner && owner->name == wheel) {
        return true;
      }
    }
  }
  return false;
}

// An outright requirement on a distribution that its installed release does not meet.
const Requirement* unmet_demand_on(const FixContext& context, const Package& package)
{
  for (const Dependency* each : demands_on(context, package.name, {})) {
    if (each->requirement.admits(package.version) == false
        && (!each->is_extra || each->requirer == "cuda-toolkit")) {
      return &each->requirement;
    }
  }
  return nullptr;
}

} // namespace

std::string narrowed(const FixContext& context, const std::string& wanted,
                     const ChangePackages& change)
{
  const std::optional<Requirement> asked = Requirement::parse(wanted);
  if (!asked || asked->is_exact() || has(wanted, "[")) {
    return wanted;
  }
  Limits limits{*asked};
  for (const Dependency* demand : demands_on(context, asked->name(), change)) {
    limits.push_back(demand->requirement);
    if (!can_all_be_met(limits)) {
      limits.pop_back();
    } else if (demand->requirement.is_exact()) {
      return demand->requirement.text();
    }
  }
  for (const std::string& version : {cudnn_for_gpu(context, asked->name(), limits),
                                     version_beside_siblings(context.evidence, asked->name())}) {
    if (!version.empty() && all_admit(limits, version)) {
      return asked->name() + "==" + version;
    }
  }
  return name_in(wanted) + joint_clauses(limits);
}

Strings unneeded_among(const FixContext& context, Strings candidates, const ChangePackages& change)
{
  const auto is_needed = [&](const std::string& name, const Strings& going) {
    return std::ranges::any_of(demands_on(context, name, change), [&](const Dependency* each) {
      return !each->is_extra && !contains(going, each->requirer);
    });
  };
  std::erase_if(candidates, [&](const std::string& name) {
    return is_loaded_from(context.evidence, name, change);
  });
  for (Strings going; going != candidates;) {
    going = candidates;
    std::erase_if(candidates, [&](const std::string& name) { return is_needed(name, going); });
  }
  return candidates;
}

Fix by_installing(const FixContext& context, const Strings& requirements)
{
  ChangePackages change;
  Strings twins;
  bool names_cudnn = false;
  for (const std::string& requirement : requirements) {
    const std::string name = package_in(requirement);
    append_unique(change.install, narrowed(context, requirement));
    append(twins, installed_twins(context.evidence, name));
    names_cudnn = names_cudnn || name.starts_with("nvidia-cudnn-cu");
  }
  change.remove = unneeded_among(context, twins, change);
  std::erase_if(twins, [&](const std::string& name) {
    return contains(change.remove, name)
           || std::ranges::none_of(change.install, [&](const std::string& each) {
                return cuda_in_name(name_in(each))
                       && without_cuda_suffix(name_in(each)) == without_cuda_suffix(name);
              });
  });
  Fix fix = by_changing(context, std::move(change));
  fix.depends_on_gpu = names_cudnn;
  return twins.empty() ? fix
                       : fix.noting(sformat("this writes over {}, which another package requires",
                                            join(twins, " and ")));
}

Fix by_installing_with_dependents(const FixContext& context, Strings requirements)
{
  Strings dependents;
  for (const std::string& text : requirements) {
    const std::optional<Requirement> wanted = Requirement::parse(text);
    const Package* installed =
        wanted ? installed_distribution(context.evidence, wanted->name()) : nullptr;
    for (const Dependency& each : context.requirements) {
      // A GPU package has a build to be chosen, which is not left to the installer.
      if (installed && !each.is_extra && each.requirement.name() == wanted->name()
          && each.requirement.admits(installed->version) == true
          && !can_all_be_met({*wanted, each.requirement})
          && !context.evidence.package_named(each.requirer) && !is_cuda_distribution(each.requirer)
          && context.origins.at(each.requirer).own_source.empty()) {
        append_unique(dependents, each.requirer);
      }
    }
  }
  append(requirements, dependents);
  return by_installing(context, requirements);
}

std::optional<Fix> by_getting_library(const FixContext& context, const Role& role,
                                      const std::string& name)
{
  const Evidence& evidence = context.evidence;
  const std::string wheel = wheel_with(evidence, role, name);
  if (wheel.empty()) {
    return std::nullopt;
  }
  const Package* installed = installed_distribution(evidence, wheel);
  const int major = version_suffix(name)[0];
  if (installed && (!is_cudnn(name) || Version::parse(installed->version)[0] == major)) {
    const Strings twins = unneeded_among(context, installed_twins(evidence, wheel), {});
    return twins.empty() ? by_reinstalling(context, *installed)
                         : by_changing(context, {.remove = twins,
                                                 .reinstall = {wheel + "==" + installed->version}});
  }
  // From CUDA 13 on a wheel's name does not hold it to one major, and its soname's number does.
  const bool needs_series = major > 0 && (is_cudnn(name) || !cuda_in_name(wheel));
  return by_installing(context, {wheel + (needs_series ? sformat("=={}.*", major) : "")});
}

Fix by_matching_wheels(const FixContext& context, const Role& role, const Package& provider,
                       const Package* importer)
{
  if (const std::string right = role.cuda ? twin_of(provider.name, role.cuda[0]) : provider.name;
      right != provider.name) {
    return by_installing(context, {right});
  }
  for (const Package* package : {&provider, importer}) {
    if (const Requirement* unmet = package ? unmet_demand_on(context, *package) : nullptr) {
      return by_installing(context, {unmet->text()});
    }
  }
  const int major = Version::parse(leading_number(provider.version))[0];
  return by_installing(context, {sformat("{}>{},<{}", provider.name, provider.version, major + 1)});
}

std::string twin_of(const std::string& name, int cuda_major)
{
  const Version own = cuda_in_name(name);
  if (!own || own[0] == cuda_major) {
    return name;
  }
  for (const Component& component : components()) {
    if (is_wheel_of(name, "nvidia-" + component.wheel)) {
      return wheel_name(component.wheel, cuda_major);
    }
  }
  Strings parts = words(name, "-");
  for (std::string& part : parts) {
    part = cuda_in_name(part) ? replace_all(part, own.text(), std::to_string(cuda_major)) : part;
  }
  return join(parts, "-");
}

std::set<int> majors_of_wheels(const Evidence& evidence)
{
  std::set<int> majors;
  for (const char* component : {"cuda-runtime", "cublas", "cuda-nvrtc"}) {
    for (int major = first_on_pypi()[0]; major <= releases().back().cuda[0]; ++major) {
      const Package* wheel = installed_distribution(evidence, wheel_name(component, major));
      if (wheel && Version::parse(leading_number(wheel->version))[0] == major) {
        majors.insert(major);
      }
    }
  }
  return majors;
}

} // namespace cuenv
