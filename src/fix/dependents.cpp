#include "fix/dependents.hpp"

namespace cuenv {
namespace {

// By the names of their Python distributions, which conda's packages need not have.
Names changed_distributions(const FixContext& context, const std::vector<Difference>& differences)
{
  Names changed;
  for (const Difference& each : differences) {
    if (each.from.empty() || each.from == each.to) {
      continue;
    }
    changed.emplace(package_of(each.name));
    for (const CondaEnvironment& conda : context.condas) {
      for (const auto& [name, package] : conda.records.distributions) {
        if (inventory_name(package) == each.name) {
          changed.insert(name);
        }
      }
    }
  }
  return changed;
}

// An extension often links to its framework without requiring it.
bool links_to_any(const Evidence& evidence, const Package& package, const Names& names)
{
  const GpuPackage* own = evidence.package_named(package.name);
  return own && std::ranges::any_of(evidence.packages, [&](const GpuPackage& other) {
           return names.contains(other.package.name)
                  && (other.module() == own->framework
                      || contains(own->linked_modules, other.module()));
         });
}

} // namespace

std::vector<Dependency> requirements_broken_by(const FixContext& context,
                                               const std::vector<Difference>& differences)
{
  // Another release has requirements of its own, which the installer sees to.
  const auto is_replaced = [&](const std::string& name) {
    const Difference* found = find_by(differences, &Difference::name, name);
    return found && found->from != found->to;
  };
  return filtered(context.requirements, [&](const Dependency& each) {
    const Difference* required = find_by(differences, &Difference::name, each.requirement.name());
    return !each.is_extra && required && !required->from.empty() && !is_replaced(each.requirer)
           && !is_replaced(each.lister) && each.requirement.admits(required->from) != false
           && (required->to.empty() || each.requirement.admits(required->to) == false);
  });
}

Strings packages_built_on(Host& host, const FixContext& context,
                          const std::vector<Difference>& differences)
{
  const std::optional<Python>& python = context.evidence.python;
  const Names changed = changed_distributions(context, differences);
  Names affected = changed;
  for (size_t known = 0; python && known != affected.size();) {
    known = affected.size();
    for (const Package& package : python->distributions) {
      // Nearly every package has an extra that leads to any other in a few steps.
      const auto is_affected = [&](const Dependency& each) {
        return (each.is_extra ? changed : affected).contains(each.requirement.name());
      };
      if (std::ranges::any_of(dependencies_of(host, *python, package, Extent::own), is_affected)
          || links_to_any(context.evidence, package, affected)) {
        affected.insert(package.name);
      }
    }
  }
  return filtered(Strings(affected.begin(), affected.end()), [&](const std::string& name) {
    const GpuPackage* package = context.evidence.package_named(name);
    return !changed.contains(name) && !(package && package->is_support);
  });
}

} // namespace cuenv
