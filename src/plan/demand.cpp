#include "plan/demand.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "plan/search_path.hpp"
#include "target/reach.hpp"
#include "target/simulator.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// The first of `names` that is a framework built for a known CUDA; null if none is.
const Framework* first_cuda_build(const Target& target, const Strings& names)
{
  for (const std::string& name : names) {
    for (const Framework& framework : target.frameworks) {
      if (framework.name == name && framework.is_gpu_build && framework.cuda) {
        return &framework;
      }
    }
  }
  return nullptr;
}

// The framework whose build decides: one that is reached, else one that may be imported, else any.
const Framework* leading_framework(Host& host, const Target& target, const Profile& profile)
{
  if (const Framework* reached =
          first_cuda_build(target, reach_of(host, target, profile, Depth::project).modules)) {
    return reached;
  }
  const Framework* any = first_cuda_build(target, framework_names(host));
  const auto needs_other_cuda = [any](const Framework& other) {
    return other.is_gpu_build && other.cuda && series_of(other.cuda) != series_of(any->cuda);
  };
  // Following the imports further is slow, so it is done only where the answer matters.
  Strings order;
  if (any && std::ranges::any_of(target.frameworks, needs_other_cuda)) {
    order = reach_of(host, target, profile, Depth::installed).modules;
  }
  append(order, target.imports.modules);
  const Framework* imported = first_cuda_build(target, order);
  return imported ? imported : any;
}

// Where there is no such framework, a package leads that loads CUDA's libraries by itself.
const GpuPackage* leading_package(Host& host, const Target& target, const Profile& profile)
{
  Strings order = reach_of(host, target, profile, Depth::project).modules;
  append(order, target.imports.modules);
  const GpuPackage* leader = nullptr;
  const auto rank_of = [&](const GpuPackage& package) {
    return std::ranges::find_first_of(order, package.modules);
  };
  for (const GpuPackage& package : target.packages) {
    if (package.cuda && package.framework.empty()
        && (!package.native_modules.empty() || !package.opens.empty())
        && (!leader || rank_of(package) < rank_of(*leader))) {
      leader = &package;
    }
  }
  return leader;
}

// A first pass of the loader, with no toolkit on the path, shows what the target asks for and what
// it reaches by itself. `leader` is blank if there is none.
void add_requests(Host& host, const Target& target, const Profile& profile, const Role& leader,
                  Demand& demand)
{
  const Coverage coverage = leader.is_extension ? Coverage::all_packages : Coverage::frameworks;
  Strings others;
  Environment bare = target.environment;
  bare.set("LD_LIBRARY_PATH",
           join(library_path_for(host, profile, bare, CudaEntries::dropped), ":"));
  for (const Simulation& simulation :
       simulate(host, target, profile, bare, coverage, {.checks_symbols = false})) {
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      const bool is_for_other_cuda =
          !role.module.empty() && leader.cuda && role.cuda[0] != leader.cuda[0];
      if (request->requester == k_no_index || !is_pinned(request->name) || is_for_other_cuda
          || is_pinned(simulation.object_at(request->requester).soname)) {
        continue;
      }
      const Object* object =
          request->object == k_no_index ? nullptr : &simulation.object_at(request->object);
      if (role.need != Need::optional) {
        append_unique(demand.pin.needed, object && has(request->name, "/")
                                             ? object->soname
                                             : base_name(request->name));
      }
      const bool beats_path = request->via == Via::rpath || request->via == Via::path;
      if (object && (beats_path || request->via == Via::runpath)) {
        Strings& roots = role.framework == leader.framework ? demand.own_roots : others;
        append_unique(roots, root_of_library_directory(host, dir_name(object->path)));
        demand.pin.is_bound_to_environment |= beats_path && !role.module.empty();
      }
    }
  }
  append(demand.own_roots, others);
  if (target.python) {
    append(demand.own_roots, target.python->library_roots(host));
  }
}

} // namespace

Demand demand_of(Host& host, const Target& target, const Profile& profile)
{
  Demand demand{.pin = {.cuda = profile.cuda,
                        .cudnn = profile.cudnn,
                        .cuda_root = profile.cuda_root,
                        .cudnn_root = profile.cudnn_root,
                        .needs_cudnn = profile.cudnn || !profile.cudnn_root.empty(),
                        .preferred_cuda = profile.cuda_prefer}};
  Pin& pin = demand.pin;
  const Framework* leader = leading_framework(host, target, profile);
  const GpuPackage* package = leader ? nullptr : leading_package(host, target, profile);
  Role role = leader ? Role::of(*leader) : Role();
  if (package) {
    role = Role::of(*package, target.frameworks);
  }
  pin.leader = role.module;
  add_requests(host, target, profile, role, demand);

  Version cuda = leader ? series_of(leader->cuda) : Version();
  Version cudnn = leader ? leader->cudnn : Version();
  for (const std::string& name : pin.needed) {
    cuda = cuda ? cuda : cuda_of_soname(name);
    cudnn = cudnn || !is_cudnn(name) ? cudnn : version_suffix(name).first(1);
  }
  if (!profile.pins_cuda() && cuda) {
    pin.cuda = VersionSpec::starting_with(cuda);
  }
  if (!pin.needs_cudnn && cudnn) {
    pin.cudnn = VersionSpec::starting_with(cudnn.first(1));
  }
  pin.least_cudnn = cudnn;
  if (!pin.preferred_cuda && leader
      && (!pin.cuda || pin.cuda->admits_some(leader->cuda.first(2)))) {
    pin.preferred_cuda = leader->cuda.first(2);
  }
  return demand;
}

} // namespace cuenv
