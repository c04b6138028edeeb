#include "commands/fix.hpp"

#include "commands/fix_steps.hpp"
#include "fix/undo/turn.hpp"
#include "fix/undo/undo.hpp"
#include "host/directories.hpp"
#include "python/conda_prefix.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr size_t k_most_rounds = 8;

bool is_lack(Code code)
{
  return code == Code::missing_library || code == Code::damaged_library
         || code == Code::missing_symbol || code == Code::missing_version
         || code == Code::missing_jit_tool;
}

// The view that `run` builds can make up for a file that an environment has lost.
std::optional<Verdict> find_failure_without_cuenv(Host& host, const LaunchRequest& request,
                                                  const Verdict& under_cuenv)
{
  if (has_error(under_cuenv.findings) || under_cuenv.evidence.has_users_pin()) {
    return std::nullopt;
  }
  const auto program_of = [](const Evidence& evidence) {
    return evidence.command  ? evidence.command->executable
           : evidence.python ? evidence.python->executable
                             : "";
  };
  try {
    Verdict verdict = check(host, {.command = request.command,
                                   .libraries = request.libraries,
                                   .is_ambient = true,
                                   .machines = request.machines});
    std::erase_if(verdict.findings, [&](const Finding& finding) {
      return finding.severity != Severity::error || !is_lack(finding.code)
             || contains(under_cuenv.evidence.profile.ignore, name_of(finding.code));
    });
    const bool fails = !verdict.findings.empty()
                       && program_of(verdict.evidence) == program_of(under_cuenv.evidence);
    return fails ? std::optional(std::move(verdict)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt; // only the profile leads to the command
  }
}

// Of the fixes for such a failure, those that only put back what the environment's records list.
FixPlan restoring_part_of(const Verdict& verdict)
{
  const Findings findings = filtered(verdict.findings, [](const Finding& finding) {
    const auto* change = finding.fix.first<ChangePackages>();
    return change && finding.fix.actions.size() == 1 && change->remove.empty()
           && (change->install.empty() || change->tool.kind == PackageTool::Kind::conda);
  });
  return plan_for(verdict.evidence, findings);
}

// Of several machines, the first with an error that has a fix, else with any error, else with
// anything to mend.
Verdict most_urgent(std::vector<Verdict> verdicts)
{
  const auto urgency = [](const Verdict& verdict) {
    return std::pair(has_error(verdict.findings),
                     !plan_for(verdict.evidence, verdict.findings).actions.empty());
  };
  return std::move(*std::ranges::max_element(verdicts, {}, urgency));
}

// A machine without a GPU is where many a job is prepared, so that is not what stands in the way.
void examine(const Host& world, const LaunchRequest& request, bool is_confirmed,
             FixOutcome& outcome)
{
  std::unique_ptr<Host> host(new Host(world.anew()));
  Verdict verdict = most_urgent(check_on_each(*host, reread(*host, request)));
  if (verdict.evidence.uses_gpu() && !verdict.plan.intent.machine) {
    const auto test_gpu = is_confirmed ? with_smoke : with_cautious_smoke;
    verdict = verdict_on(*host, test_gpu(*host, std::move(verdict), {}));
  }
  for (Finding& finding : verdict.findings) {
    if (finding.code == Code::no_gpu && request.machines.empty()) {
      finding.severity = std::min(finding.severity, Severity::warning);
    }
  }
  sort_findings(verdict.findings);
  outcome.failure_without_cuenv = find_failure_without_cuenv(*host, request, verdict);
  outcome.verdict = std::move(verdict);
  outcome.host = std::move(host);
}

// Whether a plan would change the release of a package that an earlier plan has asked for. Left
// to itself, that would go round in a circle, or down through every release.
bool goes_back_on(std::span<const PreviewedPlan> earlier, const FixPlan& next)
{
  const auto requirements_of = [](const FixPlan& plan) {
    std::vector<Requirement> requirements;
    for (const Action& action : plan.actions) {
      const auto* change = std::get_if<ChangePackages>(&action);
      for (const std::string& word : change ? change->install : Strings()) {
        if (std::optional<Requirement> each = Requirement::parse(word); each && each->is_exact()) {
          requirements.push_back(std::move(*each));
        }
      }
    }
    return requirements;
  };
  for (const Requirement& wanted : requirements_of(next)) {
    for (const PreviewedPlan& plan : earlier) {
      for (const Requirement& asked : requirements_of(plan)) {
        if (asked.name() == wanted.name() && wanted.admits(asked.bounds()[0]) == false) {
          return true;
        }
      }
    }
  }
  return false;
}

// One run of `fix`, from its first verdict to its last.
class Rounds {
public:
  Rounds(Host& host, const LaunchRequest& request, const FixOptions& options, FixRecord blank,
         FixOutcome& outcome)
      : m_host(host),
        m_request(request),
        m_options(options),
        m_kept([&options](const std::string& folder) { options.report(on_keeping_in(folder)); }),
        m_recorder(host, std::move(blank), m_kept),
        m_outcome(outcome),
        m_is_confirmed(options.is_confirmed)
  {
  }

  void run()
  {
    examine(m_host, m_request, m_is_confirmed, m_outcome);
    try {
      for (size_t round = 0; round < k_most_rounds; ++round) {
        if (!plan() || !agree_and_apply()) {
          break;
        }
      }
      if (!m_outcome.problem) {
        m_recorder.mark_as_finished();
      }
    } catch (const Error& error) {
      m_outcome.problem = m_outcome.problem.value_or(error);
    }
    m_outcome.is_recorded = m_recorder.has_begun() && !m_is_taken_back;
    m_outcome.kept = m_kept.paths();
    for (const FixRecord::Environment& each : m_recorder.record().environments) {
      m_outcome.snapshots.push_back(snapshot_directory(each.prefix));
    }
  }

private:
  // The verdict that the last plan was made from.
  const Verdict& verdict() const
  {
    return m_is_for_lost_files ? *m_outcome.failure_without_cuenv : m_outcome.verdict;
  }

  // Adds a plan, unless there is nothing more to try.
  bool plan()
  {
    FixPlan next = plan_for(m_outcome.verdict.evidence, m_outcome.verdict.findings);
    m_is_for_lost_files = next.actions.empty() && m_outcome.failure_without_cuenv;
    if (m_is_for_lost_files) {
      next = restoring_part_of(verdict());
    }
    // What has been done once and has not helped will not help the second time.
    m_steps = Fix{next.actions}.text();
    if (next.actions.empty() || contains(m_tried, m_steps) || goes_back_on(m_outcome.plans, next)) {
      return false;
    }
    if (Fix{next.actions}.first<ChangePackages>()) {
      m_options.report("asking the installer what it would change");
      m_options.on_quiet_work("waiting for the installer");
    }
    try {
      m_outcome.plans.push_back(
          preview_plan(*m_outcome.host, verdict(), std::move(next), m_is_confirmed));
    } catch (const Error& error) {
      if (!m_is_for_lost_files) {
        throw;
      }
      // That is no failure, since the command runs under cuenv all the same.
      m_options.report(
          sformat("the lost files cannot be put back: {}; {}", error.what(), error.fix()));
      return false;
    }
    return true;
  }

  // False if the fix ends here.
  bool agree_and_apply()
  {
    const PreviewedPlan& plan = m_outcome.plans.back();
    if (!m_agreed || !m_agreed->does_the_same_as(plan)) {
      if (!m_options.approve(plan) || !m_options.may_change) {
        return false;
      }
      expect_leave_to_replace(plan.own_builds);
    }
    m_agreed.reset();
    const bool was_confirmed = std::exchange(m_is_confirmed, true);
    // The answer may have taken an hour, and with it every installer may be asked.
    if (is_outdated(m_host, m_outcome.verdict, plan)
        || (!was_confirmed && !plan.obstacle.empty())) {
      m_agreed = plan;
      m_outcome.plans.pop_back();
    } else {
      apply(plan);
    }
    m_options.on_quiet_work("checking again");
    examine(m_host, m_request, m_is_confirmed, m_outcome);
    return !m_outcome.problem;
  }

  void expect_leave_to_replace(const Inventory& own_builds) const
  {
    for (const auto& [name, source] : own_builds) {
      if (!m_options.may_replace(name, source)) {
        throw failure(
            sformat("the plan would replace your own build of {} ({})", package_of(name), source),
            advice_on(name));
      }
    }
  }

  void apply(const PreviewedPlan& plan)
  {
    m_tried.push_back(m_steps);
    if (m_outcome.applied == 0) {
      m_options.report("if this is cut short, `cuenv fix --undo` puts back what it has changed");
    }
    Inventory unannounced;
    try {
      unannounced = apply_plan(*m_outcome.host, verdict(), plan, m_request, m_options, m_recorder);
      ++m_outcome.applied;
    } catch (const Error& error) {
      m_outcome.problem = error;
    }
    for (const auto& [name, source] : unannounced) {
      if (!m_options.may_replace(name, source)) {
        take_back_for(name, source);
        return;
      }
    }
  }

  void take_back_for(const std::string& name, const std::string& source)
  {
    Host now = m_host.anew();
    undo(now, m_recorder.record(), m_kept);
    m_is_taken_back = true;
    m_outcome.applied = 0;
    m_outcome.problem = failure(sformat("the installer also replaced your own build of {} ({}), so "
                                        "everything has been put back",
                                        package_of(name), source),
                                advice_on(name));
  }

  static std::string advice_on(const std::string& name)
  {
    return sformat("build it again for what the plan installs, or let it go with `--replace {}`",
                   package_of(name));
  }

  Host& m_host;
  const LaunchRequest& m_request;
  const FixOptions& m_options;
  KeptFiles m_kept;
  Recorder m_recorder;
  FixOutcome& m_outcome;
  bool m_is_confirmed;
  bool m_is_for_lost_files = false;
  bool m_is_taken_back = false;
  std::string m_steps; // those of the last plan, before its versions were made exact
  Strings m_tried;
  std::optional<PreviewedPlan> m_agreed; // one that had to be made again before it was applied
};

} // namespace

FixPlace place_of_fix(Host& host, LaunchRequest request)
{
  request.may_lack_python = true;
  const Intent intent = resolve(host, request);
  const std::string directory =
      host.real_path(intent.project ? intent.project->directory : host.working_directory());
  const std::optional<Command>& command = intent.target.command;
  std::string prefix = intent.target.python ? intent.target.python->prefix : "";
  if (prefix.empty() && command) {
    prefix = conda_prefix_of(host, command->executable);
  }
  // The system's Python is never changed, so it does not tie one project's fix to another's.
  const bool is_environment = host.exists(prefix + "/pyvenv.cfg")
                              || host.exists(prefix + "/conda-meta")
                              || (!prefix.empty() && is_within(prefix, home_directory(host)));
  return {!prefix.empty() && is_environment ? host.real_path(prefix) : directory, directory};
}

FixOutcome fix_command(Host& host, LaunchRequest request, const FixOptions& options)
{
  request.may_lack_python = true;
  const auto [subject, directory] = place_of_fix(host, request);
  const std::string folder = options.may_change ? record_folder(host, subject) : "";
  std::optional<Turn> turn;
  if (options.may_change) {
    turn.emplace(subject, [&] { options.report("waiting for another fix"); });
  }
  FixOutcome result;
  Rounds(host, request, options, {.folder = folder, .subject = subject, .directory = directory},
         result)
      .run();
  return result;
}

std::string on_keeping_in(const std::string& folder)
{
  return sformat("keeping files that may be your work in {}", folder);
}

} // namespace cuenv
