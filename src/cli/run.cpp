#include "cli/report.hpp"
#include "host/process.hpp"
#include "launch/cache.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Answer decide(Host& host, const Options& options, const Palette& palette, const LaunchCache& cache)
{
  Launch launch(host, request_from(host, options));
  launch.prepare();
  Findings findings = launch.verify();
  const Facts& facts = launch.facts();
  const bool tests_gpu = facts.profile.gpu != GpuMode::off
                         && !facts.target.is(Command::Kind::repair)
                         && (options.force || !has_error(findings));
  if (tests_gpu) {
    for (Finding& finding : launch.smoke({.may_reuse = !options.fresh})) {
      findings.push_back(std::move(finding));
    }
    findings = merge_by_cause(findings);
  }

  const bool is_refused = has_error(findings) && !options.force;
  Answer answer{.status = is_refused ? k_exit_refused : k_exit_ok,
                .text = render_for_launch(findings, palette),
                .program = facts.target.command ? facts.target.command->program : "",
                .changes = launch.environment().changes(),
                .ticket = launch.smoke_answer().ticket};
  if (is_refused) {
    answer.text +=
        sformat("cuenv: {} was not started; --force starts it anyway\n", options.command[0]);
  } else if (!options.fresh && (!tests_gpu || launch.is_smoke_repeatable())) {
    cache.keep(answer, facts.target.unread_words);
  }
  return answer;
}

} // namespace

int command_run(Host& host, const Options& options)
{
  const Palette palette(Stream::err);
  const LaunchCache cache(host,
                          {"run", options.profile, options.project, options.gpu, options.isolation,
                           sformat("{}{}", options.force, palette.is_on())},
                          options.command);
  std::optional<Answer> answer = options.fresh ? std::nullopt : cache.find();
  if (!answer) {
    answer = decide(host, options, palette, cache);
  }
  print_message(answer->text);
  if (answer->status != k_exit_ok) {
    return answer->status;
  }
  Environment environment = host.environment();
  environment.apply(answer->changes);
  exec(answer->program.empty() ? options.command[0] : answer->program, options.command,
       environment);
}

} // namespace cuenv
