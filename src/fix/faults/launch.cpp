// The fix for a fault in how the command is written or started.

#include "fix/faults/faults.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Fix by_checking_each_node(const Evidence& evidence)
{
  const Handoff& handoff = evidence.command->handoff;
  Strings cuenv{"cuenv", "run"};
  if (!evidence.is_ambient && evidence.profile.name != "auto") {
    cuenv.push_back(evidence.profile.name);
  }
  append(cuenv, evidence.launch_options);
  cuenv.emplace_back("--");
  Strings words = handoff.words;
  words.insert(words.begin() + static_cast<ptrdiff_t>(handoff.command_start), cuenv.begin(),
               cuenv.end());
  return Fix::by_hand(Manual::shell,
                      handoff.words.empty()
                          ? sformat("put `{}` in front of the command that runs there, and behind "
                                    "any srun or mpirun",
                                    shell_words(cuenv))
                          : sformat("put cuenv on each node: `{}`", shell_words(words)))
      .noting(evidence.machine.name.empty() ? "`cuenv check --for` judges those machines from here"
                                            : "");
}

} // namespace

Fix fix_for(const FixContext& context, const LaunchFault& fault)
{
  switch (fault.kind) {
  case LaunchFault::misplaced_key:
    return Fix::by_hand(Manual::project, "move the line above the heading that ends in `env]`")
        .noting("if a variable is meant, add ignore = [\"misplaced-key\"] to the profile");
  case LaunchFault::harmful_variable:
    return Fix::by_hand(Manual::shell, "unset " + fault.variable);
  case LaunchFault::on_other_nodes:
    return by_checking_each_node(context.evidence);
  case LaunchFault::in_container:
    return Fix::by_hand(Manual::shell, "unpack the image and run `cuenv check --root DIR -- CMD`")
        .noting("or put `cuenv run` in front of the command inside it");
  case LaunchFault::hides_module:
    return Fix::by_hand(Manual::project, "give that file another name");
  case LaunchFault::nothing_seen:
    return Fix::by_hand(Manual::shell, "set up the job's environment in this shell, and check the "
                                       "program or the Python command itself");
  }
  return {};
}

} // namespace cuenv
