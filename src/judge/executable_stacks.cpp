// executable-stack

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_executable_stacks(const Evidence& evidence, Faults& faults)
{
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    if (!object.has_refused_stack) {
      continue;
    }
    faults.push_back(
        in_package(evidence, role,
                   {Code::executable_stack, severity_of(role),
                    sformat("{} asks for an executable stack, which glibc 2.{} refuses to dlopen",
                            object.real_path, simulation.closure.glibc_minor),
                    WrongLibrary{WrongLibrary::executable_stack, object.real_path}}));
  }
}

} // namespace cuenv
