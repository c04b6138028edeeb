#include "cli/fix_report.hpp"

#include "cli/report.hpp"
#include "commands/release_search.hpp"
#include "util/format.hpp"
#include "util/toml_edit.hpp"

namespace cuenv {
namespace {

constexpr uint64_t k_size_worth_a_word = 10'000'000;

std::string_view kind_of_change(const Difference& each)
{
  if (each.from.empty() || each.to.empty()) {
    return each.from.empty() ? "add" : "remove";
  }
  return each.from == each.to ? "reinstall" : "change";
}

// A heading and its lines, of which only the first few are shown; nothing without lines.
std::string render_list(const std::string& heading, Strings lines)
{
  constexpr size_t k_most_lines = 20;
  if (const size_t count = lines.size(); count > k_most_lines) {
    lines.resize(k_most_lines);
    lines.push_back(sformat("and {} more, which --json lists", count - k_most_lines));
  }
  return lines.empty() ? ""
                       : sformat("\n{}\n  {}\n", heading, join(mapped(lines, on_one_line), "\n  "));
}

std::string render_risks(const Strings& edited_files, const std::vector<RunningJob>& jobs)
{
  const Strings running = mapped(
      jobs, [](const RunningJob& job) { return sformat("process {} ({})", job.pid, job.name); });
  return render_list("These are not as they were installed. They will be kept in the environment's "
                     ".cuenv-kept:",
                     edited_files)
         + render_list(
             "These are running on the environment's libraries, and may fail when they next "
             "import or load one:",
             running);
}

std::string render_kept(const Strings& kept)
{
  return render_list("These may be your work, and have been kept until you delete them:", kept);
}

Strings with_earlier_copies(Strings kept, const UndoPlan& plan)
{
  for (const FileUndo& file : plan.files) {
    if (!file.beside.empty()) {
      kept.push_back(file.beside);
    }
  }
  return kept;
}

Value job_json(const RunningJob& job)
{
  return Value::table().set("pid", job.pid).set("name", job.name);
}

Value own_builds_json(const Inventory& builds)
{
  Value list = Value::array();
  for (const auto& [name, source] : builds) {
    list.add(Value::table().set("name", package_of(name)).set("source", source));
  }
  return list;
}

std::string render_differences(const std::vector<Difference>& differences, const Style& style)
{
  std::vector<Strings> rows;
  for (const char* kind : {"change", "reinstall", "add", "remove"}) {
    for (const Difference& each : differences) {
      if (kind_of_change(each) == kind) {
        rows.push_back({kind, std::string(package_of(each.name)),
                        kind_of_change(each) == "change" ? each.from + " -> " + each.to
                        : each.to.empty()                ? each.from
                                                         : each.to});
      }
    }
  }
  return rows.empty() ? "" : "\nPackages:\n" + style.table(rows, "  ");
}

Value difference_json(const Difference& each)
{
  return Value::table()
      .set("name", package_of(each.name))
      .set("source", has(each.name, ":") ? "conda" : "pypi")
      .set("from", Value::or_null(each.from))
      .set("to", Value::or_null(each.to));
}

// One sentence for each finding that an administrator could clear.
Strings requests_in(const Findings& findings, const std::string& machine)
{
  Strings sentences;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::note && !finding.fix.admin_task.empty()) {
      append_unique(sentences, sformat("On {}, {}: please {}.", machine,
                                       before(finding.message, "\n"), finding.fix.admin_task));
    }
  }
  return sentences;
}

std::string render_requests(const Findings& findings, const std::string& machine, const char* lead)
{
  const Strings sentences = requests_in(findings, machine);
  return sentences.empty() ? "" : sformat("\n{}\n  {}\n", lead, join(sentences, "\n  "));
}

bool is_left_as_unreached(const Finding& finding)
{
  return finding.is_unreached && finding.severity == Severity::warning && !finding.is_tolerable
         && finding.fix.is_automatic();
}

bool is_fixed(const FixOutcome& outcome)
{
  // What was to be mended has to be gone, even if it was only a warning.
  return outcome.applied > 0 && !outcome.problem && !has_error(outcome.verdict.findings)
         && (!outcome.verdict.evidence.tried
             || outcome.verdict.evidence.have_imports_worked() == true)
         && plan_for(outcome.verdict.evidence, outcome.verdict.findings).actions.empty();
}

// What is to be said of the imports beside a verdict with no error; empty if they have worked.
std::string caveat_on_imports(const FixOutcome& outcome)
{
  const Evidence& evidence = outcome.verdict.evidence;
  if (!outcome.withheld.empty()) {
    return sformat(
        "the imports were not tried, since {} could run any code; if you trust it, add --yes\n",
        outcome.withheld);
  }
  if (!evidence.tried || evidence.have_imports_worked() == true) {
    return {};
  }
  const ImportFailure* failure =
      find_where(evidence.tried->failures, [](const ImportFailure& each) {
        return each.import.need == Need::required && each.kind != ImportFailure::Kind::swallowed;
      });
  return sformat("`{}` {}\n", failure->import.text(),
                 failure->lacks_driver ? "needs a driver, so it could not be tried to its end here"
                 : failure->is_inconclusive()
                     ? "needs the job's own code, so it was not tried to its end"
                     : "fails, which the profile ignores");
}

std::string verdict_line(const FixOutcome& outcome, const Style& style)
{
  const Verdict& verdict = outcome.verdict;
  const std::string caveat = has_error(verdict.findings) ? "" : caveat_on_imports(outcome);
  const bool has_imported = verdict.evidence.tried && !verdict.evidence.tried->working.empty();
  const std::string fixed = sformat("{}: {}the check passes", style.good("fixed"),
                                    has_imported ? "the imports work and " : "");
  if (const Machine& machine = verdict.evidence.machine;
      is_fixed(outcome) && !machine.name.empty()) {
    return sformat("{} for {}, but nothing was computed there\n", fixed,
                   join(machine.names(), ", "));
  }
  if (is_fixed(outcome)) {
    return sformat("{}, {}\n", fixed,
                   outcome.has_computed()
                       ? "and a kernel ran on " + verdict.evidence.machine.devices[0].describe()
                       : "but nothing was computed on a GPU here");
  }
  if (outcome.problem && !has_error(verdict.findings)) {
    return "not fixed\n"; // an installer that has failed half way may leave nothing to find
  }
  if (outcome.plans.empty() && !outcome.problem) {
    return (has_error(verdict.findings) ? "cuenv has no step that it can take by itself\n"
            : caveat.empty()            ? "nothing to fix\n"
                                        : caveat)
           + render_verdict(verdict.findings, style);
  }
  const std::string result = caveat.empty() ? "not fixed\n" : "the plan was applied, but " + caveat;
  return (outcome.applied > 0 ? result : "") + render_verdict(verdict.findings, style);
}

} // namespace

std::string render_plan(const PreviewedPlan& plan, const Style& style)
{
  Findings faults = plan.addressed;
  for (Finding& finding : faults) {
    finding.fix = {};
  }
  std::string text = render_findings(faults, style) + "\nSteps:\n";
  for (const Action& action : plan.actions) {
    for (const Strings& argv : commands_of(action)) {
      text += sformat("  run {}\n", shell_words(argv));
    }
    if (const auto* setting = std::get_if<SetProfileKey>(&action)) {
      text += sformat("  set {} = {} in {}\n", setting->key, toml_text(setting->value),
                      plan.profile_edit->path);
    }
  }
  if (!plan.search.empty()) {
    text +=
        sformat("  try other releases of {} apart from the environment, up to {} of them or {}\n"
                "  show a plan for the first that works\n",
                plan.search, k_most_tries, human_size(k_most_tried_bytes));
  }
  text +=
      render_differences(plan.differences, style)
      + render_list("These are built on what changes. One that stops importing is repaired too, or "
                    "all is put back:",
                    plan.built_on);
  if (!plan.obstacle.empty()) {
    text +=
        sformat("\nThe installer may change others too. It is asked only after a yes, since {}\n",
                plan.obstacle);
  }
  Strings own_builds;
  for (const auto& [name, source] : plan.own_builds) {
    own_builds.push_back(sformat("{} ({})", package_of(name), source));
  }
  text += render_list(style.of(Severity::warning,
                               "This replaces builds of your own, each only if you agree to that:"),
                      own_builds)
          + render_risks(plan.edited_files, plan.jobs);
  if (!plan.broken.empty()) {
    text += sformat("\n{}\n  {}\n",
                    style.of(Severity::warning, "This breaks what other packages require:"),
                    join(plan.broken, "\n  "));
  }
  return text + "\n";
}

std::string render_outcome(const FixOutcome& outcome, const std::string& machine,
                           const Style& style)
{
  // The findings of a plan that was not carried out have been shown with it.
  const bool is_pending = outcome.plans.size() > outcome.applied && !outcome.problem;
  const Findings& left = is_pending && !outcome.failure_without_cuenv ? outcome.plans.back().left
                                                                      : outcome.verdict.findings;
  std::string text = render_findings(left, style, Severity::warning)
                     + render_requests(left, machine, "To forward to the administrator:");
  if (is_pending) {
    text += render_requests(outcome.plans.back().addressed, machine,
                            "The other way is to forward this to the administrator:");
  }
  if (outcome.verdict.evidence.command && std::ranges::any_of(left, is_left_as_unreached)) {
    text += "\nThe command is not seen to import those packages. If it does, `cuenv fix` with no "
            "command repairs them.\n";
  }
  for (const std::string& caveat : outcome.verdict.evidence.assumptions) {
    text += render_findings({{{Code::unverified, Severity::note, caveat}}}, style);
  }
  text += render_kept(outcome.kept);
  text += (text.empty() ? "" : "\n") + verdict_line(outcome, style);
  if (outcome.failure_without_cuenv) {
    text += "that holds under `cuenv run`; `cuenv check --ambient` says what the command lacks "
            "without it\n";
  }
  if (outcome.is_recorded && !outcome.problem) {
    text += "`cuenv fix --undo` puts back what was changed\n";
  }
  for (const std::string& directory : outcome.snapshots) {
    if (const uint64_t size = disk_usage(directory);
        size >= k_size_worth_a_word && !outcome.problem) {
      text += sformat("{} holds the replaced files for `cuenv fix --undo` ({}); delete it to free "
                      "the space\n",
                      directory, human_size(size));
    }
  }
  return text;
}

Value fix_json(const FixOutcome& outcome, const std::string& machine)
{
  Value plans = Value::array();
  for (const PreviewedPlan& plan : outcome.plans) {
    plans.add(Value::table()
                  .set("applied", plans.items.size() < outcome.applied)
                  .set("for", findings_json(plan.addressed))
                  .set("actions", actions_json(plan.actions))
                  .set("packages", Value::array_of(plan.differences, difference_json))
                  .set("breaks", plan.broken)
                  .set("built_on", plan.built_on)
                  .set("search", !plan.search.empty())
                  .set("exact", plan.is_exact && plan.search.empty())
                  .set("edited", plan.edited_files)
                  .set("own_builds", own_builds_json(plan.own_builds))
                  .set("running", Value::array_of(plan.jobs, job_json)));
  }
  const Findings& findings = outcome.verdict.findings;
  Value report = report_json(outcome.verdict.evidence, findings);
  if (outcome.problem) {
    find_by(report.items, &Value::key, "ok")->text = "false";
  }
  return report.set("fixed", is_fixed(outcome))
      .set("computed", outcome.has_computed())
      .set("imported", imported_json(outcome.verdict.evidence))
      .set("needs_run", outcome.failure_without_cuenv.has_value())
      .set("plans", plans)
      .set("kept", outcome.kept)
      .set("problem", outcome.problem ? Value::table()
                                            .set("message", outcome.problem->what())
                                            .set("fix", outcome.problem->fix())
                                      : Value())
      .set("for_administrator", requests_in(findings, machine))
      .set("findings", findings_json(findings));
}

std::string render_undo(const UndoPlan& plan, const Style& style)
{
  const FixRecord& record = plan.record;
  std::string text = sformat("The last fix was made from {}{}.\n\nSteps:\n", record.directory,
                             record.is_finished ? "" : ", and did not finish");
  for (const FixRecord::Environment& environment : record.environments) {
    text += sformat("  put back the files of {}\n", environment.prefix);
  }
  for (const FileUndo& file : plan.files) {
    text += file.stays ? sformat("  leave {}, which has been edited since{}\n", file.path,
                                 file.existed ? ", and write what it held to " + file.beside : "")
                       : sformat("  {} {}\n", file.existed ? "put back" : "remove", file.path);
  }
  for (const std::string& name : record.toolchains) {
    text += sformat("  remove the toolchain {}\n", name);
  }
  return text + render_differences(plan.differences, style)
         + render_risks(plan.edited_files, plan.jobs) + "\n";
}

std::string render_undone(const UndoPlan& plan, const Strings& kept)
{
  const std::string list = render_kept(with_earlier_copies(kept, plan));
  return (list.empty() ? "" : list.substr(1) + "\n") + "undone\n";
}

Value undo_json(const UndoPlan& plan, const Strings& kept, bool is_done)
{
  const Strings files =
      mapped(filtered(plan.files, std::not_fn(&FileUndo::stays)), &FileUndo::path);
  return Value::table()
      .set("schema", k_schema)
      .set("undone", is_done)
      .set("packages", Value::array_of(plan.differences, difference_json))
      .set("files", files)
      .set("toolchains", plan.record.toolchains)
      .set("edited", plan.edited_files)
      .set("running", Value::array_of(plan.jobs, job_json))
      .set("kept", is_done ? with_earlier_copies(kept, plan) : Strings());
}

} // namespace cuenv
