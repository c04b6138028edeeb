// package-conflict, for a module that is built for NumPy 1 and is given NumPy 2

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_numpy(const Evidence& evidence, Faults& faults)
{
  for (const auto& [file, is_sure_to_load] : evidence.old_numpy_modules) {
    const auto [simulation, object] = evidence.at(file);
    Role role = simulation.role_of(object);
    role.is_at_import = true;
    const Package* package = installed_distribution(evidence, role.package);
    faults.push_back(in_package(
        evidence, role,
        {Code::package_conflict,
         is_sure_to_load ? role.cap : Severity::warning,
         sformat("{}{} is built for NumPy 1, but {} is installed\n{} cannot be imported with that",
                 role.package, package ? " " + package->version : "",
                 installed_distribution(evidence, "numpy")->version, object.real_path),
         PackageFault{PackageFault::unmet, "numpy<2"},
         {Cause::Kind::files, "numpy"}}));
  }
}

} // namespace cuenv
