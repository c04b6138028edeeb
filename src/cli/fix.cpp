#include "cli/fix_report.hpp"
#include "cli/report.hpp"
#include "fix/undo/turn.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

bool can_ask()
{
  return isatty(STDIN_FILENO) != 0 && is_terminal(Stream::err);
}

bool is_confirmed(const Options& options, const std::string& question)
{
  if (options.dry_run || options.yes || !can_ask()) {
    return options.yes && !options.dry_run;
  }
  print_message(sformat("{} [y/N] ", question));
  std::string answer;
  for (char letter = 0; read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';) {
    answer += letter;
  }
  return is_one_of(lowercase(trim(answer)), {"y", "yes"});
}

// --yes is no answer to this question, since it was given before anyone knew of the package.
bool may_replace(const Options& options, std::string_view name, const std::string& source)
{
  const auto is_it = [&](const std::string& word) {
    return normalize_package_name(word) == normalize_package_name(name);
  };
  return std::ranges::any_of(options.replaced, is_it)
         || (!options.yes
             && is_confirmed(options, sformat("Replace your own build of {} ({})?", name, source)));
}

// With --json, what a person has to see before answering goes to stderr.
void show(const Options& options, const std::string& text)
{
  if (!options.json) {
    print(text);
  } else if (!options.yes && !options.dry_run && can_ask()) {
    print_message(text);
  }
}

std::string nothing_changed(const Options& options)
{
  return options.dry_run || can_ask()
             ? "Nothing was changed.\n"
             : "Nothing was changed, since there is no terminal to ask on: add --yes.\n";
}

int undo_last_fix(Host& host, const Options& options)
{
  if (!options.command.empty() || !options.from.empty() || !options.machines.empty()
      || !options.replaced.empty()) {
    throw bad_input("--undo takes neither a command nor --from nor --for nor --replace",
                    "run `cuenv fix --undo` in the directory or the environment of the fix");
  }
  // Which profile the fix was for does not matter, and a project need not have a default.
  const LaunchRequest request = with_any_profile(host, request_from(host, options));
  const auto [subject, directory] = place_of_fix(host, request);
  const std::string folder = last_fix_of(host, subject, directory);
  std::optional<FixRecord> record = folder.empty() ? std::nullopt : FixRecord::load(folder);
  std::optional<Turn> turn;
  if (record && stamp_now(record->subject).is_directory()) {
    turn.emplace(record->subject, [] { print_progress("waiting for another fix"); });
    record = FixRecord::load(folder);
  }
  if (!record) {
    print(options.json
              ? to_json(undo_json({}, {}, false))
              : "nothing to undo: no fix is on record for this directory or its environment\n");
    return k_exit_ok;
  }
  Host now = host.anew();
  UndoPlan plan = plan_undo(now, *record);
  show(options, render_undo(plan, Style(Stream::out)));
  const bool is_done = is_confirmed(options, "Undo it?");
  Progress progress("putting the files back");
  KeptFiles kept([&](const std::string& place) {
    progress.hide();
    print_progress(on_keeping_in(place));
  });
  if (is_done) {
    if (!options.yes) {
      plan = plan_undo(now, *record); // the answer may have taken an hour
    }
    plan.files = undo(now, plan.record, kept);
  }
  progress.hide();
  print(options.json ? to_json(undo_json(plan, kept.paths(), is_done))
        : is_done    ? render_undone(plan, kept.paths())
                     : nothing_changed(options));
  return is_done || options.dry_run ? k_exit_ok : k_exit_finding;
}

} // namespace

int command_fix(Host& host, const Options& options)
{
  if (options.undo) {
    return undo_last_fix(host, options);
  }
  const Style style(Stream::out);
  Progress progress(k_checking);
  const auto announce = [&](const std::string& text) {
    progress.hide();
    print_progress(text);
  };
  const auto approve = [&](const PreviewedPlan& plan) {
    progress.hide();
    show(options, render_plan(plan, style));
    return is_confirmed(options, plan.search.empty() ? "Apply it?" : "Try them?");
  };
  const FixOutcome result =
      fix_command(host, request_to_judge(host, options),
                  {.may_change = !options.dry_run && (options.yes || can_ask()),
                   .is_confirmed = options.yes && !options.dry_run,
                   .approve = approve,
                   .may_replace =
                       [&](const std::string& name, const std::string& source) {
                         progress.hide();
                         return may_replace(options, package_of(name), source);
                       },
                   .report = announce,
                   .on_quiet_work = std::bind_front(&Progress::show, &progress)});
  progress.hide();
  const std::string& named = result.verdict.evidence.machine.name;
  const std::string machine = named.empty() ? host_name() : named;
  if (options.json) {
    print(to_json(fix_json(result, machine)));
  } else {
    const bool is_untouched = !result.plans.empty() && result.applied == 0 && !result.problem;
    print(render_outcome(result, machine, style) + (is_untouched ? nothing_changed(options) : ""));
  }
  if (result.problem) {
    print_error(
        result.problem->what(),
        result.problem->fix()
            + (result.is_recorded ? "; `cuenv fix --undo` puts back what has been changed" : ""));
    return k_exit_finding;
  }
  return status_of(result.verdict.findings);
}

} // namespace cuenv
