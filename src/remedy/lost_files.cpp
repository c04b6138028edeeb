// A file that is gone shows in many ways, and the fix for all of them is to put it back.

#include "catalog/libraries.hpp"
#include "judge/package_fixes.hpp"
#include "remedy/prescription.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// Of the libraries that do not resolve.
Strings missing_stems(const Evidence& evidence)
{
  Strings stems;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      if (request->object == k_no_index) {
        append_unique(stems, library_stem(request->name));
      }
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

void prescribe_for_lost_files(const Evidence& evidence, const Faults& faults)
{
  for (Finding* finding : faults) {
    const GpuPackage* package = evidence.package_named(finding->package);
    const bool has_lost_module =
        package && std::ranges::count(package->lost_modules, false, &NativeModule::is_optional) > 0;
    if (has_lost_module && !finding->fix.is_automatic()
        && (finding->code == Code::missing_symbol || finding->code == Code::cpu_only_build)) {
      finding->fix = by_reinstalling(evidence, package->package);
    }
  }
  for (const CondaEnvironment& conda : evidence.supplies.condas) {
    const ChangePackages change = what_conda_lacks(evidence, conda.records);
    for (Finding* finding : faults) {
      if (!change.is_empty() && may_be_condas(*finding)) {
        finding->fix = by_changing(conda, change);
      }
    }
  }
}

} // namespace cuenv
