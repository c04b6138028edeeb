#include "catalog/libraries.hpp"
#include "cli/loader_report.hpp"
#include "cli/machines.hpp"
#include "cli/report.hpp"
#include "commands/prediction.hpp"
#include "job/image.hpp"
#include "launch/cache.hpp"
#include "shell/diff.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Null unless the profile or the command builds, and the toolchain has an nvcc.
Value compiler_json(const Evidence& evidence)
{
  const std::optional<Nvcc>& nvcc = evidence.compiler.own;
  if (!nvcc) {
    return {};
  }
  const std::optional<HostCompiler>& substitute = evidence.toolchain()->host_compiler;
  return Value::table()
      .set("version", Value::or_null(nvcc->release.text()))
      .set("path", nvcc->path)
      .set("host", substitute ? substitute->path : Value());
}

Value library_json(const Library& library)
{
  return Value::table()
      .set("name", library.name)
      .set("path", Value::or_null(library.path))
      .set("needed_by", library.needed_by)
      .set("via", Value::or_null(std::string(name_of(library.via))));
}

std::string as_json(const std::vector<Verdict>& verdicts, const Findings& findings,
                    const Options& options)
{
  const Evidence& evidence = verdicts[0].evidence;
  Value report = report_json(evidence, findings);
  report.set("python", evidence.python ? evidence.python->executable : Value())
      .set("compiler", compiler_json(evidence))
      .set("frameworks", Value::array_of(evidence.frameworks, framework_json))
      .set("libraries", Value::array_of(libraries_of(evidence), library_json))
      .set("findings", findings_json(findings));
  if (options.imports) {
    report.set("imported", imported_json(evidence));
  }
  if (!options.machines.empty()) {
    report.set("machines", Value::array_of(verdicts, verdict_json));
  }
  if (!options.why.empty()) {
    report.set("why", why_json(evidence, options.why));
  }
  return to_json(report);
}

std::string describe_imports(const Evidence& evidence)
{
  if (!evidence.tried) {
    return "not tried, since the command is not seen to start a job in Python 3.6 or later";
  }
  const auto failed =
      std::ranges::count_if(evidence.tried->failures, [](const ImportFailure& each) {
        return each.kind != ImportFailure::Kind::swallowed && !each.is_inconclusive();
      });
  return sformat("{} worked{}", evidence.tried->working.size(),
                 failed == 0 ? "" : sformat(", {} failed", failed));
}

// The files say little of a package that the catalog does not know.
std::string last_line(Host& host, const Verdict& verdict, const Findings& findings,
                      const Options& options, const Style& style)
{
  std::string line = render_verdict(findings, style);
  const Strings unknown = has_error(findings) || options.imports || !options.root.empty()
                              ? Strings()
                              : unknown_packages(host, verdict);
  if (!unknown.empty()) {
    line.insert(line.size() - 1,
                sformat("; --imports goes further, and really imports {}", summarize(unknown, 1)));
  }
  return line;
}

std::string summary(const Evidence& evidence, const Options& options, const Style& style)
{
  // The first two show more of them, and the last asks another question.
  const bool lists_cuda = !options.tree && options.why.empty() && options.machines.empty();

  std::vector<Strings> rows = toolchain_rows(evidence);
  if (!options.root.empty()) {
    rows.insert(rows.begin(),
                {"image", options.root + "; the paths and fixes below are inside it"});
  }
  if (evidence.command && !evidence.is(Command::Kind::python)) {
    rows.push_back({"command", evidence.command->program});
  }
  if (evidence.is(Command::Kind::native)
      && evidence.command->executable != evidence.command->program
      && !evidence.command->executable.empty()) {
    rows.push_back({"program", evidence.command->executable});
  }
  if (evidence.python) {
    rows.push_back(python_row(*evidence.python));
  }
  for (const Framework& framework : evidence.frameworks) {
    rows.push_back(
        {"framework", sformat("{}, built for {}", framework.describe(), framework.built_for())});
  }
  size_t found = 0;
  size_t missing = 0; // the driver's are for the GPU test to miss
  std::vector<Strings> cuda;
  for (const Library& library : libraries_of(evidence)) {
    const bool is_drivers = kind_of(library.name) == LibraryKind::driver;
    found += library.path.empty() ? 0 : 1;
    missing += library.path.empty() && !is_drivers ? 1 : 0;
    if (lists_cuda && is_cuda_library(library.name)) {
      const char* absent = is_drivers ? "not found; it comes with the driver" : "not found";
      cuda.push_back({library.name, library.path.empty() ? absent : library.path});
    }
  }
  rows.push_back({"libraries", sformat("{} found{}", found,
                                       missing == 0 ? "" : sformat(", {} not found", missing))});
  if (options.imports) {
    rows.push_back({"imports", describe_imports(evidence)});
  }
  return style.table(style.with_short_paths(rows))
         + style.table(style.with_short_paths(cuda), "  ");
}

std::string as_text(Host& host, const std::vector<Verdict>& verdicts, const Findings& findings,
                    const Options& options, const Style& style)
{
  const Evidence& evidence = verdicts[0].evidence;
  // `fix` works on neither an image nor a command as it runs without cuenv.
  const bool offers_fix =
      options.root.empty() && !options.ambient && std::ranges::any_of(verdicts, can_be_fixed);
  Strings sections{summary(evidence, options, style),
                   options.tree ? render_tree(evidence, style) : "",
                   options.why.empty() ? "" : render_why(evidence, options.why, style),
                   options.machines.empty() ? "" : render_machines(verdicts, style),
                   render_findings(findings, style)
                       + (offers_fix ? fix_hint(options, verdicts[0].plan.intent.target) : "")
                       + last_line(host, verdicts[0], findings, options, style)};
  std::erase(sections, "");
  return join(sections, "\n");
}

Answer answer_from(Host& host, const std::vector<Verdict>& verdicts, const Options& options,
                   const Style& style)
{
  const Findings findings = findings_on_all(verdicts);
  return {.status = status_of(findings),
          .text = fit_to_show(options.json ? as_json(verdicts, findings, options)
                                           : as_text(host, verdicts, findings, options, style))};
}

// An image is judged as it is, unless it is said to start its command under a profile.
Answer check_image(Host& outside, Options options, const Style& style)
{
  if (options.imports) {
    throw bad_input("--imports runs Python, and --root runs nothing of an image",
                    "run `cuenv check --imports` inside the container");
  }
  const Image image = Image::at(outside, options.root, undo_changes(outside.environment()));
  Host host(image.files, image.environment.entries());
  options.ambient = options.ambient || (options.profile.empty() && options.project.empty());
  LaunchRequest request = request_to_judge(host, options);
  request.machines = machines_from(outside, options);
  request.assumptions = image.unverified;
  const Progress progress(k_checking);
  return answer_from(host, check_on_each(host, request), options, style.for_image());
}

Answer check_here(Host& host, const Options& options, const Style& style)
{
  const LaunchCache cache(host,
                          {"check", options.profile, options.project, options.gpu,
                           options.isolation, options.why,
                           sformat("{}{}{}{}{}", options.ambient, options.tree, options.json,
                                   options.has_dashes, style.key())},
                          options.command);
  const bool uses_cache = !options.fresh && options.machines.empty() && !options.imports;
  if (std::optional<Answer> answer = uses_cache ? cache.find() : std::nullopt) {
    return std::move(*answer);
  }
  const LaunchRequest request = request_to_judge(host, options);
  Progress progress(k_checking);
  std::vector<Verdict> verdicts = check_on_each(host, request);
  if (options.imports) {
    progress.show("trying the imports");
    add_imports(host, verdicts);
  }
  Answer answer = answer_from(host, verdicts, options, style);
  if (uses_cache) {
    cache.keep(answer, verdicts[0].plan.intent.target.unread_words);
  }
  return answer;
}

} // namespace

int command_check(Host& host, const Options& options)
{
  const Style style(Stream::out);
  const Answer answer =
      options.root.empty() ? check_here(host, options, style) : check_image(host, options, style);
  print_as_it_is(Stream::out, answer.text);
  return answer.status;
}

} // namespace cuenv
