// The fix for a file that needs symbols or versions that nothing which loads has.

#include "catalog/libraries.hpp"
#include "fix/faults/faults.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The library that a symbol of CUDA's is named after, as a package would open it.
std::optional<Fix> by_getting_library_of(const FixContext& context, const Role& role,
                                         const std::string& symbol)
{
  const std::string name(trim(symbol, "_"));
  for (const Component& component : components()) {
    if (context.evidence.runs_on_wheels() && name.starts_with(after(component.prefix, "lib"))) {
      return by_getting_library(context, role, soname_in(component.prefix, role.cuda));
    }
  }
  return std::nullopt;
}

Fix by_updating(const FixContext& context, const MissingSymbols& fault)
{
  const Evidence& evidence = context.evidence;
  const auto [simulation, object] = evidence.at(fault.importer);
  const Object& provider = evidence.at(*fault.provider).second;
  if (const Package* wheel = owner_of(evidence, provider.real_path);
      wheel && is_cuda_library(provider.path) && is_cuda_distribution(wheel->name)
      && (is_toolchains_file(evidence, provider)
          || simulation.request_for(provider).via != Via::library_path)) {
    return by_matching_wheels(context, simulation.role_of(object), *wheel,
                              owner_of(evidence, object.real_path));
  }
  if (is_toolchains_file(evidence, provider)) {
    return Fix::by_hand(
               Manual::project,
               sformat("the toolchain's {} is too old for it: pin a newer CUDA", provider.soname))
        .then(by_installing_toolchain(context));
  }
  return simulation.request_for(provider).via == Via::library_path || is_cuda_library(provider.path)
             ? by_avoiding(context, *fault.provider)
             : Fix::by_hand(Manual::system,
                            sformat("install a newer {}", base_name(provider.path)));
}

Fix by_downgrading_mkl(const FixContext& context)
{
  const std::vector<CondaEnvironment>& condas = context.condas;
  const bool is_condas = !condas.empty() && find_package(condas[0].records.packages, "mkl");
  const ChangePackages older{.install = {"mkl<2024.1"}};
  const Fix fix = is_condas ? by_changing(condas[0], older)
                  : installed_distribution(context.evidence, "mkl")
                      ? by_changing(context, older)
                      : Fix::by_hand(Manual::system, "install mkl<2024.1");
  return fix.noting("MKL 2024.1 dropped this symbol");
}

} // namespace

Fix by_updating_libstdcxx(const FixContext& context, const std::string& real_path)
{
  if (const CondaEnvironment* conda = conda_holding(context, real_path)) {
    const Package& old = *conda->records.owner_of(real_path);
    return by_changing(
        *conda, {.install = {sformat("{}>={}", old.name, Version::parse(old.version)[0] + 1)}});
  }
  // The environment's own is the one that its packages were built against.
  for (const CondaEnvironment& conda : context.condas) {
    const std::string directory = conda.records.prefix + "/lib";
    if (conda.records.owner_of(directory + "/libstdc++.so.6")
        && !contains(context.evidence.profile.library_path, directory)) {
      return by_adding_to_library_path(context.evidence, directory)
          .noting("or import conda's packages before those from PyPI");
    }
  }
  return Fix::by_hand(Manual::system,
                      "put a newer libstdc++ first: `conda install -c conda-forge libstdcxx-ng`, "
                      "or name a directory with one in library_path");
}

Fix fix_for(const FixContext& context, const MissingSymbols& fault)
{
  const Evidence& evidence = context.evidence;
  const auto [simulation, object] = evidence.at(fault.importer);
  const Object* provider = fault.provider ? &evidence.at(*fault.provider).second : nullptr;
  const Role& role = simulation.role_of(object);
  if (const GpuPackage* package = evidence.package_named(role.package);
      fault.is_abi && package && !package->source_tree.empty()) {
    return by_reinstalling(context, package->package);
  }
  if (const Framework* framework = framework_of(evidence, role);
      fault.is_abi && role.is_extension) {
    return Fix::by_hand(
        Manual::build, sformat("{} was built for another release of {}: install a build for {}, or "
                               "compile it from its source",
                               role.package, framework->title, framework->describe()));
  }
  if (fault.first_name.starts_with("iJIT_")) {
    return by_downgrading_mkl(context);
  }
  if (is_driver_symbol(fault.first_name)) {
    return by_upgrading_driver({}).noting("this one is too old for it");
  }
  if (!provider) {
    return by_getting_library_of(context, role, fault.first_name)
        .value_or(Fix::by_hand(
            Manual::build, sformat("install the release of its libraries that {} was built against",
                                   base_name(object.real_path))));
  }
  if (library_stem(provider->path) == "libstdc++") {
    return by_updating_libstdcxx(context, provider->real_path);
  }
  if (fault.first_name.starts_with("GLIBC_")) {
    return Fix::by_hand(Manual::build,
                        sformat("it was built for a newer system than this one{}: use an older "
                                "build of it, or a container",
                                evidence.machine.glibc
                                    ? ", which has glibc " + evidence.machine.glibc.text()
                                    : ""));
  }
  return by_updating(context, fault);
}

} // namespace cuenv
