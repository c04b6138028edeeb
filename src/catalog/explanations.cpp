#include "catalog/explanations.hpp"

#include "catalog/files.hpp"

namespace cuenv {
namespace {

Fault example_in(Code code, const Value& row)
{
  const std::string& severity = row["severity"].text;
  return {.code = code,
          .severity = severity == name_of(Severity::error)     ? Severity::error
                      : severity == name_of(Severity::warning) ? Severity::warning
                                                               : Severity::note,
          .message = std::string(trim(row["message"].text)),
          .headline = row["headline"].text};
}

} // namespace

std::vector<Explanation> explanations()
{
  const Value root = catalog_file("findings");
  std::vector<Explanation> all;
  for (const std::string& name : code_names()) {
    const Code code = code_named(name).value();
    const Value& row = root[name];
    all.push_back({code, row["summary"].text, std::string(trim(row["meaning"].text)),
                   std::string(trim(row["advice"].text)), example_in(code, row["example"]),
                   row["example"]["fix"].text, row["page"].text});
  }
  return all;
}

} // namespace cuenv
