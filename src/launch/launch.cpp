#include "launch/launch.hpp"

#include "gpu/this_machine.hpp"
#include "observe/observe.hpp"
#include "plan/select.hpp"
#include "plan/strangers_code.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Reading the imports of installed packages is slow, so it waits until there is a fault to place.
Diagnosis judged(Host& host, Plan plan, Evidence evidence, SmokeAnswer smoke)
{
  Faults faults = judge(evidence);
  if (!evidence.has_all_imports && std::ranges::any_of(faults, &Fault::depends_on_reach)) {
    Evidence deeper = with_all_imports(host, std::move(evidence), plan);
    return judged(host, std::move(plan), std::move(deeper), std::move(smoke));
  }
  return {std::move(plan), std::move(evidence), std::move(faults), std::move(smoke)};
}

} // namespace

Diagnosis diagnose(Host& host, const LaunchRequest& request)
{
  Intent intent = resolve(host, request);
  Selection selection = select(host, intent);
  Plan plan = prepare(host, std::move(intent), std::move(selection));
  Evidence evidence = observe(host, plan);
  return judged(host, std::move(plan), std::move(evidence), {});
}

Diagnosis with_imports(Host& host, Diagnosis earlier, const std::optional<TriedImports>& tried)
{
  if (!tried) {
    return earlier;
  }
  Evidence evidence = with_tried_imports(std::move(earlier.evidence), *tried);
  return judged(host, std::move(earlier.plan), std::move(evidence), std::move(earlier.smoke));
}

Diagnosis with_smoke(Host& host, Diagnosis earlier, const SmokeOptions& options)
{
  SmokeAnswer smoke = ask_probe(host, earlier.plan, earlier.evidence.machine, options);
  Evidence evidence = with_probe_report(host, std::move(earlier.evidence), smoke.report);
  return judged(host, std::move(earlier.plan), std::move(evidence), std::move(smoke));
}

Diagnosis with_cautious_smoke(Host& host, Diagnosis earlier, const SmokeOptions& options)
{
  SmokeOptions cautious = options;
  const Plan& plan = earlier.plan;
  if (const std::string withheld = strangers_code_in(host, plan); !withheld.empty()) {
    cautious.is_driver_alone = true;
    earlier.evidence = with_driver(
        std::move(earlier.evidence),
        look_for_driver(host, users_own_environment(plan.intent, plan.job_environment)),
        sformat("the GPU was tested without {}, which could run any code; if you trust it, {}",
                withheld, plan.intent.project ? "run `cuenv allow`" : "activate its environment"));
  }
  return with_smoke(host, std::move(earlier), cautious);
}

} // namespace cuenv
