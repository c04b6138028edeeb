// executable-stack

#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/rules.hpp"

namespace cuenv {

void check_executable_stacks(const Facts& facts, Findings& findings)
{
  for (const Simulation& simulation : facts.simulations) {
    for (const Object* object : simulation.objects()) {
      if (!object->has_refused_stack) {
        continue;
      }
      const Role& role = simulation.role_of(*object);
      findings.push_back(
          in_package(facts, role,
                     {Code::executable_stack, severity_of(role),
                      sformat("{} asks for an executable stack, which glibc 2.{} refuses to dlopen",
                              object->real_path, simulation.process.system().glibc_minor),
                      Fix::by_running({"patchelf", "--clear-execstack", object->real_path})
                          .noting("or upgrade its package")}));
    }
  }
}

} // namespace cuenv
