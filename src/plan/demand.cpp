#include "plan/demand.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "plan/search_path.hpp"
#include "simulate/reach.hpp"
#include "simulate/simulator.hpp"

namespace cuenv {
namespace {

// One whose build could decide which CUDA is wanted.
struct Candidate {
  Strings modules;
  Role role;
  Version cudnn;
};

// The frameworks by rank, and then the packages that load CUDA's libraries without one.
std::vector<Candidate> candidates_in(const Target& target)
{
  std::vector<Candidate> candidates;
  for (const Framework& framework : target.frameworks) {
    if (framework.is_gpu_build && framework.cuda) {
      candidates.push_back({{framework.name}, Role::of(framework), framework.cudnn});
    }
  }
  for (const GpuPackage& package : target.packages) {
    if (package.cuda && package.framework.empty() && package.loads_libraries()) {
      candidates.push_back({package.modules, Role::of(package, target.frameworks)});
    }
  }
  return candidates;
}

// The first that `order` names, a framework before any other package; null if it names none.
const Candidate* first_in(const Strings& order, std::span<const Candidate> candidates)
{
  const Candidate* package = nullptr;
  for (const std::string& module : order) {
    for (const Candidate& candidate : candidates) {
      if (contains(candidate.modules, module)) {
        if (!candidate.role.is_extension) {
          return &candidate;
        }
        package = package ? package : &candidate;
      }
    }
  }
  return package;
}

// The one whose build decides: one that is reached, else one that may be imported, else any. Blank
// if there is none.
Candidate leader_of(Host& host, const Target& target, const Profile& profile)
{
  const std::vector<Candidate> candidates = candidates_in(target);
  if (candidates.empty()) {
    return {};
  }
  Strings order = reach_of(host, target, profile, Depth::project).modules;
  if (const Candidate* reached = first_in(order, candidates);
      reached && !reached->role.is_extension) {
    return *reached;
  }
  const Candidate& any = candidates[0];
  const auto needs_other_cuda = [&](const Candidate& other) {
    const Version series = series_of(other.role.cuda);
    return !series.starts_with(series_of(any.role.cuda)) && !any.role.cuda.starts_with(series);
  };
  // Following the imports further is slow, so it is done only where the answer matters.
  if (std::ranges::any_of(candidates, needs_other_cuda)) {
    order = reach_of(host, target, profile, Depth::installed).modules;
  }
  append(order, target.imports.modules);
  const Candidate* imported = first_in(order, candidates);
  // A framework knows more of what it needs than a package for the same CUDA does.
  const bool defers = imported && imported->role.is_extension && !any.role.is_extension
                      && !needs_other_cuda(*imported);
  return imported && !defers ? *imported : any;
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
                        .needs_compiler = profile.compiler,
                        .preferred_cuda = profile.cuda_prefer}};
  Pin& pin = demand.pin;
  pin.architectures = profile.cuda_arch.empty()
                          ? profile.capabilities_of_machines
                          : mapped(profile.cuda_arch, &Architecture::capability);
  const Candidate leader = leader_of(host, target, profile);
  pin.leader = leader.role.module;
  add_requests(host, target, profile, leader.role, demand);

  // A package that links to no library of CUDA's wants no toolchain.
  const Version built_for = leader.role.is_extension ? Version() : leader.role.cuda;
  Version cuda = built_for ? series_of(built_for) : Version();
  Version cudnn = leader.cudnn;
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
  if (!pin.preferred_cuda && built_for
      && (!pin.cuda || pin.cuda->admits_some(built_for.first(2)))) {
    pin.preferred_cuda = built_for.first(2);
  }
  return demand;
}

} // namespace cuenv
