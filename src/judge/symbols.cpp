// missing-symbol, missing-version

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// All that one file misses of one other.
struct Gap {
  Strings names;
  bool fails_load = false;
  bool is_abi = false; // it was built against another release of the framework
};

bool is_cuda_symbol(std::string_view name)
{
  constexpr const char* k_prefixes[] = {"cuda",   "cublas",   "cudnn",    "cufft",
                                        "curand", "cusolver", "cusparse", "cupti",
                                        "nccl",   "nvrtc",    "nvJitLink"};
  name = trim(name, "_");
  return std::ranges::any_of(k_prefixes, [&](const char* each) { return name.starts_with(each); });
}

// Whether a C++ symbol is in the namespace, or takes a type from it.
bool has_namespace(std::string_view symbol, const std::string& name)
{
  const std::string mangled = sformat("{}{}", name.size(), name);
  return symbol.starts_with("_Z") && (has(symbol, "N" + mangled) || has(symbol, "NK" + mangled));
}

// As rmm::device_buffer is, for a file that links to librmm.
bool is_named_after_dependency(const Simulation& simulation, const Unresolved& gap)
{
  return std::ranges::any_of(simulation.object_at(gap.object).dependencies, [&](Index dependency) {
    return dependency != k_no_index
           && has_namespace(
               gap.symbol,
               std::string(after(library_stem(simulation.object_at(dependency).path), "lib")));
  });
}

bool is_abi_symbol(std::string_view name, const Framework* framework)
{
  const auto is_namespace = [name](const std::string& each) { return has_namespace(name, each); };
  const auto is_prefix = [name](const std::string& prefix) { return name.starts_with(prefix); };
  return framework
         && (std::ranges::any_of(framework->abi_namespaces, is_namespace)
             || std::ranges::any_of(framework->abi_prefixes, is_prefix));
}

// A library of the object's own dependencies that an unversioned symbol is named after.
Index likely_provider(const Simulation& simulation, const Unresolved& gap)
{
  for (const Index dependency : simulation.object_at(gap.object).dependencies) {
    const std::string stem =
        dependency == k_no_index ? "" : library_stem(simulation.object_at(dependency).soname);
    if (gap.provider == k_no_index && stem.size() > 5
        && trim(gap.symbol, "_").starts_with(stem.substr(3))) {
      return dependency;
    }
  }
  return gap.provider;
}

Cause cause_of(const Evidence& evidence, const Role& role, const Object& object,
               const Object* provider, const Gap& gap)
{
  if (const std::optional<Cause> misfit = misfit_of(evidence, role)) {
    return *misfit;
  }
  if (is_driver_symbol(gap.names[0])) {
    return {Cause::Kind::driver_age};
  }
  if (role.is_extension && (gap.is_abi || !provider)) {
    // The file may be one of another package's, which this one loads.
    const Package* owner = owner_of(evidence, object.path);
    const GpuPackage* other =
        owner && owner->name != role.package ? evidence.package_named(owner->name) : nullptr;
    return {Cause::Kind::build, other ? other->module() : role.module};
  }
  if (!provider) {
    return {};
  }
  // CUDA's libraries come and go together. Any other is at fault by itself.
  return is_cuda_library(provider->path) ? cause_in(evidence, provider->real_path)
                                         : Cause{Cause::Kind::files, provider->real_path};
}

// The names of symbols are long, and mean little to most who read them.
std::string headline_for_symbols(const Evidence& evidence, const Role& role, const Object& object,
                                 const Object* provider, const Gap& gap)
{
  if (gap.is_abi && role.is_extension) {
    return sformat("{} is not built for {}", role.package,
                   framework_of(evidence, role)->describe());
  }
  return sformat("{} needs {} that {}", base_name(object.real_path),
                 gap.names.size() == 1 ? "a symbol" : "symbols",
                 provider ? base_name(provider->real_path) + " lacks" : "no loaded library has");
}

// The start of a mangled name is enough to search for.
std::string list_of(Strings names)
{
  constexpr size_t k_longest = 100;
  names[0] = names[0].size() > k_longest ? names[0].substr(0, k_longest) + "…" : names[0];
  return summarize(names, summarize(names, 3).size() > k_longest ? 1 : 3);
}

bool is_relevant(const Evidence& evidence, const Simulation& simulation, const Role& role,
                 const Unresolved& gap)
{
  const std::string_view name = gap.symbol;
  if (name.empty()) {
    return true;
  }
  // An extension's other symbols may come from a sibling that its package loads first.
  if (role.is_extension && gap.provider == k_no_index && !is_cuda_symbol(name)
      && !is_abi_symbol(name, framework_of(evidence, role))
      && !is_named_after_dependency(simulation, gap)) {
    return false;
  }
  const bool is_pythons = trim(name, "_").starts_with("Py") && evidence.is(Command::Kind::library);
  return !is_pythons && (gap.fails_load || !gap.is_supplied_later);
}

void check_load(const Evidence& evidence, const Simulation& simulation, Index load, Faults& faults)
{
  const Role& role = simulation.roles[load];
  std::map<std::tuple<Index, Index, bool>, Gap> gaps;
  for (const Unresolved& each : simulation.closure.loads[load].unresolved) {
    if (is_relevant(evidence, simulation, role, each)) {
      const bool is_version = each.symbol.empty();
      Gap& gap = gaps[{each.object, likely_provider(simulation, each), is_version}];
      if (const std::string name(is_version ? each.version : each.symbol);
          gap.names.empty() || gap.names.back() != name) {
        gap.names.push_back(name);
      }
      gap.fails_load |= each.fails_load;
      gap.is_abi |= is_abi_symbol(each.symbol, framework_of(evidence, role));
    }
  }
  for (const auto& [key, gap] : gaps) {
    const auto [importer, provider_index, is_version] = key;
    const Object& object = simulation.object_at(importer);
    const Object* provider =
        provider_index == k_no_index ? nullptr : &simulation.object_at(provider_index);
    const bool concerns_cuda = is_cuda_library(object.path)
                               || (provider && is_cuda_library(provider->path))
                               || std::ranges::any_of(gap.names, is_cuda_symbol);
    const Machine& machine = evidence.machine;
    const bool is_of_other_glibc = !machine.name.empty() && gap.names[0].starts_with("GLIBC_")
                                   && is_version
                                   && machine.glibc[1] == simulation.closure.glibc_minor;
    const std::string lack = is_of_other_glibc ? sformat("glibc {} lacks", machine.glibc.text())
                             : provider
                                 ? sformat("{} lacks; that file is loaded {}", provider->real_path,
                                           route_of(simulation, *provider))
                                 : "no loaded library has";
    const std::string message =
        sformat("{} needs {}{} {}, which {}{}", object.real_path, is_version ? "version" : "symbol",
                gap.names.size() == 1 ? "" : "s", list_of(gap.names), lack,
                gap.fails_load ? "" : "; it fails at the first call");
    Fault fault{is_version ? Code::missing_version : Code::missing_symbol,
                gap.fails_load || concerns_cuda ? severity_of(role) : Severity::warning,
                message,
                MissingSymbols{evidence.file_of(simulation, object),
                               provider ? std::optional(evidence.file_of(simulation, *provider))
                                        : std::nullopt,
                               gap.names[0], gap.is_abi, gap.fails_load},
                cause_of(evidence, role, object, provider, gap),
                is_driver_symbol(gap.names[0])};
    if (!is_version) {
      fault.headline = headline_for_symbols(evidence, role, object, provider, gap);
    }
    faults.push_back(in_package(evidence, role, std::move(fault)));
  }
}

} // namespace

void check_symbols(const Evidence& evidence, Faults& faults)
{
  for (const Simulation& simulation : evidence.simulations) {
    for (Index load = 0; load < simulation.roles.size(); ++load) {
      if (!simulation.closure.loads[load].is_undone) {
        check_load(evidence, simulation, load, faults);
      }
    }
  }
}

} // namespace cuenv
