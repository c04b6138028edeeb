#include "commands/fix.hpp"

#include "commands/fix_steps.hpp"
#include "commands/release_search.hpp"
#include "fix/suspects.hpp"
#include "fix/undo/turn.hpp"
#include "fix/undo/undo.hpp"
#include "host/cache_file.hpp"
#include "host/directories.hpp"
#include "python/conda_prefix.hpp"
#include "trial/trial.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

constexpr size_t k_most_rounds = 8;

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
        m_bytecode(make_scratch_directory(host)),
        m_is_confirmed(options.is_confirmed)
  {
  }

  void run()
  {
    assess_again();
    try {
      for (size_t round = 0; round < k_most_rounds; ++round) {
        if (!plan() || !agree_and_apply()) {
          break;
        }
      }
    } catch (const Error& error) {
      m_outcome.problem = m_outcome.problem.value_or(error);
    }
    try {
      leave_nothing_worse();
      if (!m_outcome.problem) {
        m_recorder.mark_as_finished();
      }
    } catch (const Error& error) {
      m_outcome.problem = error;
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

  AssessmentOptions how_to_assess() const
  {
    return {m_is_confirmed, m_worked_before, m_bytecode.path()};
  }

  void assess_again()
  {
    static_cast<Assessment&>(m_outcome) = assess(m_host, m_request, how_to_assess());
  }

  // Adds a plan, unless there is nothing more to try.
  bool plan()
  {
    std::optional<Error> refusal;
    try {
      if (plan_by_rules()) {
        return true;
      }
    } catch (const Error& error) {
      refusal = error; // other releases may do where the installer finds no way to these
    }
    m_is_for_lost_files = false;
    if (plan_by_search(/*may_ask=*/!refusal)) {
      return true;
    }
    if (refusal) {
      throw Error(*refusal);
    }
    return false;
  }

  bool plan_by_rules()
  {
    FixPlan next = plan_for(m_outcome.verdict.evidence, m_outcome.verdict.findings);
    m_is_for_lost_files = next.actions.empty() && m_outcome.failure_without_cuenv;
    if (m_is_for_lost_files) {
      next = restoring_part_of(verdict());
    }
    if (next.actions.empty() || goes_back_on(m_outcome.plans, next)) {
      return false;
    }
    try {
      return add_plan(std::move(next));
    } catch (const Error& error) {
      if (!m_is_for_lost_files) {
        throw;
      }
      // That is no failure, since the command runs under cuenv all the same.
      m_options.report(
          sformat("the lost files cannot be put back: {}; {}", error.what(), error.fix()));
      return false;
    }
  }

  // A search downloads packages and runs their code, so the plan before a yes only announces it.
  bool plan_by_search(bool may_ask)
  {
    const Verdict& last = m_outcome.verdict;
    for (const Finding& finding : last.findings) {
      const std::optional<Suspects> suspects = Suspects::of(last.evidence, finding);
      if (!suspects || !is_wanted(last.evidence, finding) || contains(m_searched, finding.message)
          || (!m_is_confirmed && !may_ask)) {
        continue;
      }
      expect_own_environment(*m_outcome.host, last.evidence.python->prefix);
      const auto is_other = [&](const Finding& each) {
        return each.severity != Severity::note && each.message != finding.message;
      };
      FixPlan next{.addressed = {finding}, .left = filtered(last.findings, is_other)};
      if (!m_is_confirmed) {
        m_outcome.plans.emplace_back(std::move(next)).search = suspects->describe();
        return true;
      }
      m_searched.push_back(finding.message);
      next.actions =
          search_for_releases(m_host, m_request, m_outcome, finding, how_to_assess(), m_options)
              .actions;
      if (Fix{next.actions}.is_automatic() && add_plan(std::move(next))) {
        return true;
      }
    }
    return false;
  }

  // What has been done once and has not helped will not help the second time.
  bool add_plan(FixPlan next)
  {
    m_steps = Fix{next.actions}.text();
    if (contains(m_tried, m_steps)) {
      return false;
    }
    if (Fix{next.actions}.first<ChangePackages>()) {
      m_options.report("asking the installer what it would change");
      m_options.on_quiet_work("waiting for the installer");
    }
    m_outcome.plans.push_back(
        preview_plan(*m_outcome.host, verdict(), std::move(next), m_is_confirmed));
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
        || (!was_confirmed
            && (!plan.obstacle.empty() || !plan.search.empty() || !m_outcome.withheld.empty()))) {
      m_agreed = plan;
      m_outcome.plans.pop_back();
    } else {
      apply(plan);
    }
    m_options.on_quiet_work("checking again");
    assess_again();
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
    note_what_works(plan);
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
        take_back(failure(sformat("the installer also replaced your own build of {} ({}), so "
                                  "everything has been put back",
                                  package_of(name), source),
                          advice_on(name)));
        return;
      }
    }
  }

  // The job's imports, and those of the packages that the plan changes or that are built on them.
  void note_what_works(const PreviewedPlan& plan)
  {
    const Verdict& last = m_outcome.verdict;
    if (!last.evidence.tried) {
      return;
    }
    Strings packages = plan.built_on;
    for (const Difference& each : plan.differences) {
      if (!each.from.empty() && !each.to.empty() && each.from != each.to
          && !each.name.starts_with("nvidia-")) {
        packages.emplace_back(package_of(each.name));
      }
    }
    m_options.on_quiet_work("trying what is built on the packages that change");
    std::vector<WantedImport> working = last.evidence.tried->working;
    append(working, working_imports_of(*m_outcome.host, last.plan, last.evidence, packages,
                                       m_bytecode.path()));
    for (const WantedImport& each : working) {
      if (!find_by(m_worked_before, &WantedImport::module, each.module)) {
        m_worked_before.push_back(each);
      }
    }
  }

  void leave_nothing_worse()
  {
    const std::optional<TriedImports>& tried = m_outcome.verdict.evidence.tried;
    if (m_outcome.applied == 0 || !tried) {
      return;
    }
    if (const WantedImport* lost = tried->first_lost_of(m_worked_before)) {
      const ImportFailure* now = tried->failure_of(*lost);
      take_back(failure(
          sformat("`{}` worked before the fix and not after it, so everything has been put back{}",
                  lost->text(), now ? "\n  " + now->what : ""),
          sformat("if you can do without {}, uninstall it and run `cuenv fix` again",
                  lost->top())));
      assess_again();
    }
  }

  void take_back(const Error& reason)
  {
    Host now = m_host.anew();
    undo(now, m_recorder.record(), m_kept);
    m_is_taken_back = true;
    m_outcome.applied = 0;
    m_outcome.problem = reason;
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
  TemporaryTree m_bytecode;
  bool m_is_confirmed;
  bool m_is_for_lost_files = false;
  bool m_is_taken_back = false;
  std::string m_steps; // those of the last plan, before its versions were made exact
  Strings m_tried;
  Strings m_searched; // the messages of the findings that releases have been sought for
  std::vector<WantedImport> m_worked_before; // and so have to work afterwards
  std::optional<PreviewedPlan> m_agreed;     // one that had to be made again before it was applied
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
