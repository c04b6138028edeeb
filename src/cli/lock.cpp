#include "commands/lock.hpp"
#include "cli/report.hpp"
#include "util/format.hpp"

namespace cuenv {

int command_lock(Host& host, const Options& options)
{
  Progress progress(k_checking);
  const auto [locked, findings] = lock_project(
      host,
      {.profile = options.profile, .only_checks = options.check, .selects_afresh = options.update});
  progress.hide();
  if (options.json) {
    print(to_json(outcome_json(findings).set("findings", findings_json(findings))));
    return status_of(findings);
  }
  for (const auto& [name, entry] : locked) {
    Strings companions;
    for (const LockedCompanion& companion : entry.companions) {
      append_unique(companions, companion.soname);
    }
    print(sformat("locked {}: CUDA {}{}, {} {}{}\n", name, entry.cuda,
                  entry.cudnn.empty() ? "" : ", cuDNN " + entry.cudnn, entry.libraries.size(),
                  entry.libraries.size() == 1 ? "library" : "libraries",
                  companions.empty() ? "" : ", and also " + summarize(companions, 4)));
  }
  const Style style(Stream::out);
  print(render_findings(findings, style) + render_verdict(findings, style));
  return status_of(findings);
}

} // namespace cuenv
