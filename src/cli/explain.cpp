#include "catalog/explanations.hpp"
#include "cli/help.hpp"
#include "cli/report.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// People paste "error[missing-library]:" as readily as the code alone.
Code code_in(std::string_view typed)
{
  const std::string_view inner = has(typed, "[") ? before(after(typed, "["), "]") : typed;
  const std::string name = replace_all(lowercase(trim(inner)), "_", "-");
  const std::optional<Code> code = code_named(name);
  if (!code) {
    throw bad_input(sformat("unknown code \"{}\"", typed),
                    did_you_mean(name, code_names()) + "`cuenv explain` lists the codes");
  }
  return *code;
}

Strings paragraphs_of(const std::string& text)
{
  Strings paragraphs;
  for (std::string_view rest = text; !rest.empty(); rest = after(rest, "\n\n")) {
    paragraphs.push_back(join(words(before(rest, "\n\n")), " "));
  }
  return paragraphs;
}

std::string render_paragraphs(const std::string& text, const Style& style)
{
  std::string rendered;
  for (const std::string& paragraph : paragraphs_of(text)) {
    rendered += render_paragraph(paragraph, style) + "\n";
  }
  return rendered;
}

std::string as_text(const Explanation& explanation, const Style& style)
{
  return render_paragraph(
             sformat("{}: {}", style.bold(name_of(explanation.code)), explanation.summary), style)
         + "\n" + render_paragraphs(explanation.meaning, style) + style.bold("Example") + "\n"
         + render_finding(
             {explanation.example, Fix::by_hand(Manual::diagnosis, explanation.example_fix)},
             style.for_image(), "")
         + "\n" + style.bold("What to do") + "\n" + render_paragraphs(explanation.advice, style)
         + sformat("The manual has more in docs/{}.\n", explanation.page);
}

std::string as_list(const std::vector<Explanation>& all, const Style& style)
{
  std::vector<std::pair<std::string, std::string>> terms;
  for (const Explanation& each : all) {
    terms.emplace_back(name_of(each.code), each.summary);
  }
  return render_terms(terms, style) + "\n`cuenv explain CODE` explains one of them.\n";
}

std::string as_json(const std::vector<Explanation>& all)
{
  Value list = Value::array();
  for (const Explanation& each : all) {
    list.add(Value::table()
                 .set("code", name_of(each.code))
                 .set("summary", each.summary)
                 .set("meaning", join(paragraphs_of(each.meaning), "\n"))
                 .set("example", each.example.message)
                 .set("advice", join(paragraphs_of(each.advice), "\n"))
                 .set("page", each.page));
  }
  return to_json(Value::table().set("schema", k_schema).set("codes", list));
}

} // namespace

int command_explain(Host& /*host*/, const Options& options)
{
  std::vector<Explanation> chosen = explanations();
  if (!options.subject.empty()) {
    const Code code = code_in(options.subject);
    std::erase_if(chosen, [code](const Explanation& each) { return each.code != code; });
  }
  const Style style(Stream::out);
  print(options.json              ? as_json(chosen)
        : options.subject.empty() ? as_list(chosen, style)
                                  : as_text(chosen[0], style));
  return k_exit_ok;
}

} // namespace cuenv
