// The fix for an import that has failed. Where it takes another release of some package and nothing
// says which, the fix is left to the search in fix/suspects.hpp.

#include "catalog/libraries.hpp"
#include "catalog/modules.hpp"
#include "fix/faults/faults.hpp"
#include "python/requirements.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Of two distributions with the same files, the one for the GPU stays.
Fix by_restoring_package(const FixContext& context, const ImportFailure& failure)
{
  const auto is_for_gpu = [](const std::string& name) {
    return has(name, "gpu") || is_cuda_distribution(name);
  };
  const auto is_better = [&](const std::string& one, const std::string& other) {
    return (is_for_gpu(one) && !is_for_gpu(other)) || (has(other, "cpu") && !has(one, "cpu"));
  };
  const Python& python = *context.evidence.python;
  for (const auto& [kept, dropped] : {std::pair(failure.changed_package, failure.overwriter),
                                      {failure.overwriter, failure.changed_package}}) {
    if (!failure.overwriter.empty() && is_better(kept, dropped)) {
      return by_changing(
          context,
          {.remove = {dropped}, .reinstall = {kept + "==" + python.distribution(kept)->version}});
    }
  }
  const bool is_damaged =
      failure.overwriter.empty() && failure.place.starts_with(failure.changed_file);
  return by_reinstalling(context, *python.distribution(failure.changed_package),
                         is_damaged ? Harm::damaged : Harm::lost);
}

// A framework is better kept, since much else is built on it.
Strings unmet_but_for_frameworks(const Evidence& evidence, const ImportFailure& failure)
{
  return filtered(failure.unmet, [&](const std::string& requirement) {
    const GpuPackage* package = evidence.package_named(package_in(requirement));
    return !package || !package->is_part_of_framework;
  });
}

std::optional<Fix> by_getting_absent_library(const FixContext& context,
                                             const ImportFailure& failure)
{
  const Evidence& evidence = context.evidence;
  const std::string name = base_name(failure.absent_library);
  if (!is_cuda_library(name)) {
    const auto is_its = [&](const CatalogEntry& entry) {
      return entry.framework && matches_any(name, entry.framework->libraries);
    };
    return has(failure.absent_library, "/") || std::ranges::any_of(context.catalog, is_its)
               ? std::nullopt
               : std::optional(by_getting_software(context, failure.culprit(), name));
  }
  const GpuPackage* package = evidence.package_named(failure.culprit());
  return by_getting_library(context, package ? Role::of(*package, evidence.frameworks) : Role(),
                            name);
}

Fix by_changing_release(const FixContext& context, const ImportFailure& failure)
{
  const GpuPackage* provider = context.evidence.package_named(failure.provider);
  if (failure.chain.empty()
      && (failure.provider.empty() || (provider && provider->is_part_of_framework))) {
    return Fix::by_hand(Manual::project,
                        "correct the import, or use the release that the job was written for");
  }
  return Fix::by_hand(
      Manual::build,
      failure.chain.empty()      ? sformat("install a release of {} that has it", failure.provider)
      : failure.provider.empty() ? sformat("install another release of {}", failure.culprit())
                                 : sformat("install releases of {} and {} that go together",
                                           failure.culprit(), failure.provider));
}

Fix for_exception(const FixContext& context, const ImportFailure& failure)
{
  if (!failure.changed_package.empty()) {
    return by_restoring_package(context, failure);
  }
  if (const Strings unmet = unmet_but_for_frameworks(context.evidence, failure); !unmet.empty()) {
    return by_installing_with_dependents(context, unmet);
  }
  if (!failure.absent_module.empty()) {
    if (const std::string wanted = requirement_with(context, failure.absent_module);
        !wanted.empty()) {
      return by_installing_with_dependents(context, {wanted});
    }
    return Fix::by_hand(failure.chain.empty() ? Manual::project : Manual::build,
                        sformat("install the package that has {}", failure.absent_module))
        .noting("`cuenv fix` does so if requirements.txt or pyproject.toml names it");
  }
  if (const std::optional<Fix> fix = failure.absent_library.empty()
                                         ? std::nullopt
                                         : by_getting_absent_library(context, failure)) {
    return *fix;
  }
  if (has(failure.what, "/libstdc++.so.6: version")) {
    return by_updating_libstdcxx(context, std::string(before(after(failure.what, ": "), ":")));
  }
  return by_changing_release(context, failure);
}

} // namespace

std::string requirement_with(const FixContext& context, const std::string& module)
{
  const std::string known = requirement_for_module(module);
  const auto is_its = [&](const Requirement& each) {
    const std::string& name = each.name();
    return !installed_distribution(context.evidence, name)
           && (name == normalize_package_name(module)
               || (!known.empty() && name == package_in(known)));
  };
  if (const Requirement* own = find_where(context.project_requirements, is_its)) {
    return own->text();
  }
  for (const Dependency& each : context.requirements) {
    if (!each.is_extra && is_its(each.requirement)) {
      return each.requirement.text();
    }
  }
  const std::optional<Requirement> listed = Requirement::parse(known);
  const Package* installed =
      listed ? installed_distribution(context.evidence, listed->name()) : nullptr;
  return installed && listed->admits(installed->version) == true ? "" : known;
}

Fix fix_for(const FixContext& context, const FailedImport& fault)
{
  const ImportFailure& failure = context.evidence.tried->failures[fault.index];
  const std::string by_itself = shell_words({"python", "-c", failure.import.text()});
  switch (failure.kind) {
  case ImportFailure::Kind::raised:
  case ImportFailure::Kind::ended:
  case ImportFailure::Kind::swallowed:
    return context.is_whole ? for_exception(context, failure) : Fix();
  case ImportFailure::Kind::hung:
    return Fix::by_hand(Manual::diagnosis, sformat("see what `{}` waits for", by_itself))
        .noting("if it is only slow, raise import_timeout in the profile");
  case ImportFailure::Kind::flooded:
    return Fix::by_hand(Manual::diagnosis, sformat("see what `{}` prints", by_itself));
  case ImportFailure::Kind::prompted:
    return Fix::by_hand(Manual::shell, sformat("run `{}` in a terminal, and answer it", by_itself));
  }
  return {};
}

} // namespace cuenv
