// executable-stack

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_executable_stacks(const Evidence& evidence, Findings& findings)
{
  for (const Simulation& simulation : evidence.simulations) {
    for (const Object* object : simulation.objects()) {
      if (!object->has_refused_stack) {
        continue;
      }
      const Role& role = simulation.role_of(*object);
      findings.push_back(in_package(
          evidence, role,
          {Code::executable_stack, severity_of(role),
           sformat("{} asks for an executable stack, which glibc 2.{} refuses to dlopen",
                   object->real_path, simulation.closure.glibc_minor),
           Fix::by(
               RunCommand{{"patchelf", "--clear-execstack", object->real_path}, object->real_path})
               .noting("that takes patchelf 0.18, which pip can install; or upgrade the package "
                       "that holds the library")}));
    }
  }
}

} // namespace cuenv
