#include "commands/run.hpp"
#include "cli/report.hpp"
#include "commands/ide_questions.hpp"
#include "host/process.hpp"
#include "launch/cache.hpp"
#include "plan/select.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Answer work_out(Host& host, const Options& options, const Style& style, const LaunchCache& cache,
                Progress& progress)
{
  const Decision decision = decide(host, request_from(host, options),
                                   {.is_fresh = options.fresh,
                                    .is_forced = options.force,
                                    .on_stage = std::bind_front(&Progress::show_stage, &progress)});
  const Verdict& verdict = decision.verdict;
  const Target& target = verdict.plan.intent.target;
  Answer answer{.status = decision.is_refused ? k_exit_refused : k_exit_ok,
                .text = render_for_launch(verdict.findings, style),
                .program = target.command->program,
                .changes = verdict.plan.environment.changes(),
                .ticket = verdict.smoke.ticket};
  if (decision.is_refused) {
    answer.text += sformat("cuenv: {} was not started; --force starts it anyway\n"
                           "cuenv: to learn more, run: cuenv explain {}\n",
                           options.command[0], name_of(verdict.findings[0].code));
    if (can_be_fixed(verdict)) {
      answer.text += sformat("cuenv: {}", fix_hint(options, target));
    }
  }
  answer.text = fit_to_show(answer.text);
  if (decision.is_repeatable) {
    cache.keep(answer, target.unread_words);
  }
  return answer;
}

[[noreturn]] void start(Host& host, const Options& options, const Answer& answer)
{
  Environment environment = host.environment();
  environment.apply(answer.changes);
  exec(answer.program.empty() ? options.command[0] : answer.program, options.command, environment);
}

// An IDE has to be able to ask about the interpreter whatever is broken, and parses what it prints.
void start_if_question(const Host& world, const Options& options)
{
  Host host = world.anew();
  LaunchRequest request = request_from(host, options);
  request.ignores_lock = true; // it may be what is broken
  Intent intent = resolve(host, request);
  if (is_question_of_ide(host, intent)) {
    Selection selection = select(host, intent);
    const Plan plan = prepare(host, std::move(intent), std::move(selection));
    start(host, options,
          {.program = plan.intent.target.command->program, .changes = plan.environment.changes()});
  }
}

} // namespace

int command_run(Host& host, const Options& options)
{
  if (options.ide) {
    start_if_question(host, options);
  }
  const Style style(Stream::err);
  const LaunchCache cache(host,
                          {"run", options.profile, options.project, options.gpu, options.isolation,
                           options.force ? "force" : "", style.key()},
                          options.command);
  std::optional<Answer> answer = options.fresh ? std::nullopt : cache.find();
  if (!answer) {
    Progress progress(k_checking);
    const Descriptor turn = options.fresh ? Descriptor() : cache.take_turn();
    answer = options.fresh ? std::nullopt : cache.find();
    if (!answer) {
      answer = work_out(host, options, style, cache, progress);
    }
  }
  print_as_it_is(Stream::err, answer->text);
  if (answer->status != k_exit_ok) {
    return answer->status;
  }
  start(host, options, *answer);
}

} // namespace cuenv
