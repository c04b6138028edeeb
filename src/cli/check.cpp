#include "catalog/libraries.hpp"
#include "cli/explain.hpp"
#include "cli/report.hpp"
#include "launch/cache.hpp"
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

std::string as_json(const Evidence& evidence, const Findings& findings, const Options& options)
{
  Value report = report_json(evidence, findings);
  report.set("python", evidence.python ? evidence.python->executable : Value())
      .set("compiler", compiler_json(evidence))
      .set("frameworks", frameworks_json(evidence.frameworks))
      .set("libraries", libraries_json(libraries_of(evidence)))
      .set("findings", findings_json(findings));
  if (!options.why.empty()) {
    report.set("why", why_json(evidence, options.why));
  }
  return to_json(report);
}

std::string summary(const Evidence& evidence, const Options& options)
{
  const bool lists_cuda = !options.tree && options.why.empty(); // those show more of them

  std::vector<Strings> rows = toolchain_rows(evidence);
  if (evidence.command && !evidence.is(Command::Kind::python)) {
    rows.push_back({"command", evidence.command->program});
  }
  if (evidence.python) {
    rows.push_back(
        {"python", sformat("{} at {}", evidence.python->version, evidence.python->executable)});
  }
  for (const Framework& framework : evidence.frameworks) {
    rows.push_back(
        {"framework", sformat("{}, built for {}", framework.describe(), framework.built_for())});
  }
  size_t found = 0;
  std::vector<Strings> cuda;
  const std::vector<Library> libraries = libraries_of(evidence);
  for (const Library& library : libraries) {
    found += library.path.empty() ? 0 : 1;
    if (lists_cuda && is_cuda_library(library.name)) {
      const bool is_drivers = kind_of(library.name) == LibraryKind::driver;
      const char* absent = is_drivers ? "not found; it comes with the driver" : "not found";
      cuda.push_back({library.name, library.path.empty() ? absent : library.path});
    }
  }
  rows.push_back({"libraries", sformat("{} of {} resolve", found, libraries.size())});
  return table(rows) + table(cuda, "  ");
}

std::string as_text(const Evidence& evidence, const Findings& findings, const Options& options,
                    const Palette& palette)
{
  Strings sections{summary(evidence, options), options.tree ? render_tree(evidence, palette) : "",
                   options.why.empty() ? "" : render_why(evidence, options.why),
                   render_findings(findings, palette) + render_verdict(findings, palette)};
  std::erase(sections, "");
  return join(sections, "\n");
}

} // namespace

int command_check(Host& host, const Options& options)
{
  const Palette palette(Stream::out);
  const LaunchCache cache(
      host,
      {"check", options.profile, options.project, options.gpu, options.isolation, options.why,
       sformat("{}{}{}{}", options.ambient, options.tree, options.json, palette.is_on())},
      options.command);
  std::optional<Answer> answer = options.fresh ? std::nullopt : cache.find();
  if (!answer) {
    LaunchRequest request = request_from(host, options);
    request.libraries = Command::Libraries::allowed;
    const Verdict verdict = check(host, request);
    const Evidence& evidence = verdict.evidence;
    const Findings& findings = verdict.findings;
    answer = {.status = status_of(findings),
              .text = options.json ? as_json(evidence, findings, options)
                                   : as_text(evidence, findings, options, palette)};
    if (!options.fresh) {
      cache.keep(*answer, verdict.plan.intent.target.unread_words);
    }
  }
  print(answer->text);
  return answer->status;
}

} // namespace cuenv
