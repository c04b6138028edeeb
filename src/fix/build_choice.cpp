#include "fix/build_choice.hpp"

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"
#include "judge/blame.hpp"

namespace cuenv {
namespace {

// A build that names only its major is for all of that major's releases.
constexpr int k_last_minor = 99;

// The newest CUDA that the driver runs in full; unknown without a driver.
Version ceiling_of(const Machine& machine)
{
  return machine.driver.ceiling ? machine.driver.ceiling : cuda_of_driver(machine.driver_version());
}

bool runs_on_device(const PackageBuild& build, const Device& device, const Version& ceiling)
{
  const Version& cuda = build.cudas[0];
  const GpuFamily* family = family_of(device.capability);
  if (device.capability < oldest_capability(cuda)
      || (family && family->last_cudnn && family->last_cudnn < build.cudnn)) {
    return false;
  }
  if (build.gpus.empty()) {
    return !family
           || (cuda.size() < 2 ? Version{cuda[0], k_last_minor} : cuda) >= family->first_cuda;
  }
  return build.has_code_for(device.capability)
         || (build.ptx > 0 && build.ptx <= device.capability && (!ceiling || ceiling >= cuda));
}

bool can_be_installed(const FixContext& context, const PackageBuild& build)
{
  const Evidence& evidence = context.evidence;
  const auto is_too_old = [&](const Machine& machine) {
    return machine.glibc && machine.glibc < build.glibc;
  };
  const auto forbids = [&](const Requirement& requirement) {
    return requirement.name() == build.name() && requirement.admits(build.full_version()) == false;
  };
  return evidence.python
         && build.runs_on_python(Version::parse(leading_number(evidence.python->version)))
         && !is_too_old(evidence.machine)
         && std::ranges::none_of(evidence.machine.peers, is_too_old)
         && (build.variant.empty() || !context.torch_index.empty())
         && std::ranges::none_of(evidence.profile.requirements, forbids);
}

// How many installed packages would be left without the framework that they require.
int count_broken(const FixContext& context, const std::string& framework, const PackageBuild& build)
{
  int broken = 0;
  Strings following;
  if (framework == "torch") {
    for (const GpuPackage* companion : listed_companions(context)) {
      following.push_back(companion->package.name);
      broken += choose_companion(context, companion->entry.name, build, false) ? 0 : 1;
    }
  }
  for (const Dependency& each : context.requirements) {
    if (!each.is_extra && each.requirement.name() == build.name()
        && !contains(following, each.requirer)
        && each.requirement.admits(build.full_version()) == false) {
      ++broken;
    }
  }
  return broken;
}

// Lower is nearer: the version itself, the older ones downwards, and then the newer series upwards,
// each from its last patch. Without a version the newest is nearest.
std::tuple<int, int, int, ptrdiff_t> distance(const std::optional<PackageVersion>& from,
                                              const PackageBuild& build,
                                              std::span<const PackageBuild> all)
{
  const int order = from ? build.release.compare(*from) : -1;
  const ptrdiff_t newer = std::ranges::count_if(
      all, [&](const PackageBuild& other) { return other.release.compare(build.release) > 0; });
  const Version& release = build.release.release;
  return order > 0 ? std::tuple(2, release[0], release[1], newer)
                   : std::tuple(order == 0 ? 0 : 1, 0, 0, newer);
}

std::optional<PackageVersion> version_of(const Framework* framework)
{
  return framework ? PackageVersion::parse(framework->version) : std::nullopt;
}

// A release that is newer than the catalog is taken to be built as the catalog's newest is.
std::vector<PackageBuild> candidates_for(const FixContext& context, const BuildQuery& query)
{
  const std::span<const PackageBuild> listed = builds_of(query.framework, context.processor);
  std::vector<PackageBuild> builds(listed.begin(), listed.end());
  const Framework* framework = context.evidence.framework_named(query.framework);
  const std::optional<PackageVersion> own = version_of(framework);
  if (!own || own->is_prerelease() || listed.empty() || own->compare(listed.back().release) <= 0) {
    return builds;
  }
  for (const PackageBuild& newest : listed) {
    if (newest.version == listed.back().version && newest.variant.empty()
        && !(framework->is_gpu_build && newest.cudas[0][0] == framework->cuda[0])) {
      PackageBuild& build = builds.emplace_back(newest);
      build.version = before(framework->version, "+");
      build.release = *own;
      build.newest_python = {};
    }
  }
  return builds;
}

// Whether an extension's release loads beside a build of PyTorch.
bool goes_with(const FixContext& context, const std::string& name, const PackageBuild& build,
               const PackageBuild& torch)
{
  if (build.torch && build.torch->admits(torch.version) != true) {
    return false;
  }
  const CatalogEntry entry = entry_for(context, name, build.release.release);
  size_t shared = 1; // how many numbers of CUDA's version they must have in common
  for (const CatalogEntry::Limit& limit : entry.limits) {
    shared = limit.other.empty() ? std::max(shared, limit.same_cuda) : shared;
  }
  for (const CatalogEntry::Choice& choice : entry.choices) {
    shared = choice.strategy == CatalogEntry::Choice::Strategy::same_cuda ? 2 : shared;
  }
  return build.cudas.empty() || std::ranges::any_of(build.cudas, [&](const Version& cuda) {
           return cuda.first(shared) == torch.cudas[0].first(shared);
         });
}

} // namespace

bool runs_on(const PackageBuild& build, const Machine& machine)
{
  const Version& cuda = build.cudas[0];
  const Version driver = machine.driver_version();
  const Version ceiling = ceiling_of(machine);
  return (!driver || is_driver_at_least(driver, driver_floor(cuda)))
         && (!ceiling || runs_on_ceiling(cuda, ceiling))
         && (machine.devices.empty() || runs_on_device(build, machine.devices[0], ceiling))
         && std::ranges::all_of(machine.peers,
                                [&](const Machine& peer) { return runs_on(build, peer); });
}

PackageBuild build_as_installed(const FixContext& context, const Framework& framework)
{
  const std::string version(before(framework.version, "+"));
  const std::string_view local =
      framework.distribution ? after(framework.distribution->version, "+") : "";
  const std::string name = Role::of(framework).package;
  PackageBuild build{.wheel = name,
                     .bare_wheel = name,
                     .version = version,
                     .release = PackageVersion::parse(version).value_or(PackageVersion())};
  for (const PackageBuild& listed : builds_of(framework.name, context.processor)) {
    if (listed.version == version
        && (listed.cudas[0].starts_with(framework.cuda)
            || framework.cuda.starts_with(listed.cudas[0]))) {
      build = listed;
    }
  }
  build.cudas = {framework.cuda};
  build.cudnn = framework.cudnn;
  build.variant = local;
  return build;
}

std::optional<VersionSpec> cuda_pinned(const Evidence& evidence)
{
  if (!evidence.profile.cuda_root.empty() && evidence.toolchain()) {
    return VersionSpec::starting_with(series_of(evidence.toolchain()->cuda.version));
  }
  if (!evidence.profile.cuda && evidence.lock.entry) {
    return VersionSpec::starting_with(series_of(Version::parse(evidence.lock.entry->cuda)));
  }
  return evidence.profile.cuda;
}

std::optional<PackageBuild> choose_build(const FixContext& context, const BuildQuery& query)
{
  const Machine& machine = context.evidence.machine;
  const Framework* installed = context.evidence.framework_named(query.framework);
  const std::optional<PackageVersion> own = version_of(installed);
  const std::vector<PackageBuild> all = candidates_for(context, query);
  const auto is_own_version = [&](const PackageBuild& build) {
    return own && build.release.compare(*own) == 0;
  };
  const std::vector<int> own_gpus =
      installed ? build_as_installed(context, *installed).gpus : std::vector<int>();
  const auto will_do = [&](const PackageBuild& build) {
    const Version& cuda = build.cudas[0];
    const bool is_alike =
        installed && installed->is_gpu_build
        && (is_own_version(build) || (build.gpus == own_gpus && build.cudnn >= installed->cudnn))
        && (cuda.starts_with(installed->cuda) || installed->cuda.starts_with(cuda));
    return can_be_installed(context, build) && runs_on(build, machine)
           && (!query.limit || query.limit->admits(build.full_version()) == true)
           && (!query.cuda
               || query.cuda->admits_some(build.requires_its_cuda() ? cuda : series_of(cuda)))
           && (!query.keeps_version || is_own_version(build)) && !(query.wants_another && is_alike);
  };
  const std::vector<Device> devices =
      machine.peers.empty() ? machine.devices : machine.first_devices();
  const auto rank = [&](const PackageBuild& build) {
    const Version& cuda = build.cudas[0];
    const Version ceiling = ceiling_of(machine);
    const auto unserved = std::ranges::count_if(devices, [&](const Device& device) {
      return !build.has_code_for(device.capability) || !runs_on_device(build, device, ceiling);
    });
    return std::tuple(
        !is_own_version(build), count_broken(context, query.framework, build), unserved,
        distance(own, build, all), query.preferred_cuda && cuda[0] != query.preferred_cuda[0],
        !build.variant.empty(), ceiling && ceiling < cuda,
        ceiling && ceiling < cuda ? cuda[0] * 100 + cuda[1] : -(cuda[0] * 100 + cuda[1]));
  };
  std::optional<PackageBuild> best;
  for (const PackageBuild& build : all) {
    if (will_do(build) && (!best || rank(build) < rank(*best))) {
      best = build;
    }
  }
  return best;
}

std::optional<PackageBuild> choose_companion(const FixContext& context, const std::string& name,
                                             const PackageBuild& torch, bool is_faulty)
{
  const std::span<const PackageBuild> all = builds_of(name, context.processor);
  const Package* installed =
      all.empty() ? nullptr : installed_distribution(context.evidence, all[0].name());
  const std::optional<PackageVersion> own =
      installed ? PackageVersion::parse(installed->version) : std::nullopt;
  // One that is made for that very PyTorch goes before one that only allows it.
  const auto rank = [&](const PackageBuild& build) {
    return std::tuple(!own || build.release.compare(*own) != 0,
                      !(build.torch && build.torch->is_exact()), distance(own, build, all));
  };
  std::optional<PackageBuild> best;
  for (PackageBuild build : all) {
    if (!torch.variant.empty() && is_on_torch_index(name)) {
      build.variant = torch.variant;
      build.cudas = torch.cudas;
    }
    const bool is_installed = installed && installed->version == build.full_version();
    if (can_be_installed(context, build) && goes_with(context, name, build, torch)
        && !(is_faulty && is_installed) && (!best || rank(build) < rank(*best))) {
      best = build;
    }
  }
  return best;
}

std::vector<const GpuPackage*> listed_companions(const FixContext& context)
{
  std::vector<const GpuPackage*> companions;
  for (const GpuPackage& package : context.evidence.packages) {
    if (package.framework == "torch" && !package.is_part_of_framework && package.source_tree.empty()
        && !package.is_from_conda && !builds_of(package.entry.name, context.processor).empty()) {
      companions.push_back(&package);
    }
  }
  return companions;
}

CatalogEntry entry_for(const FixContext& context, const std::string& name, const Version& release)
{
  const CatalogEntry* entry = find_by(context.catalog, &CatalogEntry::name, name);
  return entry ? entry->for_release(release) : CatalogEntry();
}

} // namespace cuenv
