// executable-stack

#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

namespace cuenv {

void check_executable_stacks(const Facts& facts, Findings& findings)
{
  for (const Simulation& simulation : facts.simulations) {
    const Process& process = simulation.process;
    for (Index load = 0; load < process.loads().size(); ++load) {
      for (const Index object : process.loads()[load].is_undone
                                    ? std::vector<Index>()
                                    : process.loads()[load].refused_stacks) {
        const std::string& path = process.objects()[object].real_path;
        findings.push_back(
            {Code::executable_stack, facts.severity_of(simulation.roles[load]),
             sformat("{} asks for an executable stack, which glibc 2.{} refuses to dlopen", path,
                     process.system().glibc_minor),
             sformat("upgrade its package, or run `patchelf --clear-execstack {}`",
                     shell_word(path))});
      }
    }
  }
}

} // namespace cuenv
