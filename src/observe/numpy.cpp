#include "elf/elf_file.hpp"
#include "observe/observers.hpp"

namespace cuenv {
namespace {

// NumPy's headers put their own test of its version into every module that uses its C interface.
// From NumPy 2 on that test looks in numpy._core, and accepts both majors.
bool is_built_for_numpy_1(const ElfFile& file)
{
  if (search(file.strings(), "PyCapsule_GetPointer") == std::string_view::npos) {
    return false;
  }
  const std::string_view constants = file.section(".rodata");
  const bool is_old =
      search(constants, "module compiled against ABI version") != std::string_view::npos
      && search(constants, "numpy._core") == std::string_view::npos;
  file.release_pages();
  return is_old;
}

bool has_own_limit_on_numpy(const GpuPackage* package)
{
  return package
         && std::ranges::any_of(package->entry.limits, [](const CatalogEntry::Limit& limit) {
              return limit.requirement && limit.requirement->name() == "numpy";
            });
}

} // namespace

std::vector<OldNumpyModule> observe_old_numpy_modules(Host& host, const Target& target,
                                                      const Evidence& evidence)
{
  std::vector<OldNumpyModule> modules;
  const Package* numpy = target.python ? target.python->distribution("numpy") : nullptr;
  if (!numpy || Version::parse(leading_number(numpy->version))[0] < 2) {
    return modules;
  }
  Names settled; // the packages that have one which is sure to load
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    if (role.package.empty() || role.package == numpy->name || settled.contains(role.package)
        || has_own_limit_on_numpy(evidence.package_named(role.package))
        || !is_built_for_numpy_1(*ElfFile::open(host, object.path))) {
      continue;
    }
    modules.push_back({evidence.file_of(simulation, object),
                       is_sure_to_load(host, *target.python, target.imports, object.path)});
    if (modules.back().is_sure_to_load) {
      settled.insert(role.package);
    }
  }
  return modules;
}

} // namespace cuenv
