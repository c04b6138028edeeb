// unverified, where a launcher takes the job to other machines, into a container or out of sight

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_handoffs(const Evidence& evidence, Faults& faults)
{
  if (!evidence.command) {
    return;
  }
  const Handoff& handoff = evidence.command->handoff;
  if (!handoff.container.empty()) {
    faults.push_back({Code::unverified, Severity::warning,
                      sformat("{} starts the job in a container, whose files were not checked",
                              handoff.container),
                      LaunchFault{LaunchFault::in_container}});
  } else if (handoff.is_to_nodes && !handoff.is_checked_there
             && evidence.profile.gpu != GpuMode::off) {
    faults.push_back(
        {Code::unverified, evidence.machine.name.empty() ? Severity::warning : Severity::note,
         sformat("{} starts the job on other nodes, where no GPU is tested", handoff.launcher),
         LaunchFault{LaunchFault::on_other_nodes}});
  }
  if (!evidence.machine.name.empty() && evidence.is(Command::Kind::opaque)
      && handoff.container.empty() && evidence.frameworks.empty() && evidence.packages.empty()) {
    faults.push_back(
        {Code::unverified, Severity::warning,
         sformat("no program or package that {} starts could be held against the machine",
                 evidence.command->program),
         LaunchFault{LaunchFault::nothing_seen}});
  }
}

} // namespace cuenv
