#include "cli/explain.hpp"
#include "cli/report.hpp"
#include "launch/cache.hpp"
#include "toolchain/libraries.hpp"

#include "util/format.hpp"

namespace cuenv {
namespace {

std::string as_json(const Facts& facts, const Findings& findings, const Options& options)
{
  Value report = report_json(facts, findings);
  report.set("python", facts.target.python ? facts.target.python->executable : Value())
      .set("frameworks", frameworks_json(facts.target))
      .set("libraries", libraries_json(libraries_of(facts)))
      .set("findings", findings_json(findings));
  if (!options.why.empty()) {
    report.set("why", why_json(facts, options.why));
  }
  return to_json(report);
}

std::string summary(const Facts& facts, bool lists_cuda)
{
  const Target& target = facts.target;
  std::vector<Strings> rows = toolchain_rows(facts);
  if (target.command && !target.is(Command::Kind::python)) {
    rows.push_back({"command", target.command->program});
  }
  if (target.python) {
    rows.push_back(
        {"python", sformat("{} at {}", target.python->version, target.python->executable)});
  }
  for (const Framework& framework : target.frameworks) {
    rows.push_back(
        {"framework", sformat("{}, built for {}", framework.describe(), built_for(framework))});
  }
  size_t found = 0;
  std::vector<Strings> cuda;
  const std::vector<Library> libraries = libraries_of(facts);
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

std::string as_text(const Facts& facts, const Findings& findings, const Options& options,
                    const Palette& palette)
{
  Strings sections{summary(facts, !options.tree && options.why.empty()),
                   options.tree ? render_tree(facts, palette) : "",
                   options.why.empty() ? "" : render_why(facts, options.why),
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
    Launch launch(host, request);
    launch.prepare();
    const Findings findings = launch.verify();
    const Facts& facts = launch.facts();
    answer = {.status = status_of(findings),
              .text = options.json ? as_json(facts, findings, options)
                                   : as_text(facts, findings, options, palette)};
    if (!options.fresh) {
      cache.keep(*answer, facts.target.unread_words);
    }
  }
  print(answer->text);
  return answer->status;
}

} // namespace cuenv
