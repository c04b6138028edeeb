#include "fix/finding.hpp"

#include "util/format.hpp"

#include <unordered_set>

namespace cuenv {
namespace {

bool explains_better(const Finding& a, const Finding& b)
{
  return std::pair(!a.is_symptom, a.severity) > std::pair(!b.is_symptom, b.severity);
}

void absorb(Finding& head, Finding other)
{
  if (explains_better(other, head)) {
    std::swap(head, other);
  }
  head.severity = std::max(head.severity, other.severity);
  head.is_unreached = head.is_unreached && other.is_unreached;
  head.is_tolerable = head.is_tolerable && other.is_tolerable;
  head.awaits_probe = head.awaits_probe || other.awaits_probe;
  head.symptoms.push_back(static_cast<const Fault&>(other));
  append(head.symptoms, std::move(other.symptoms));
}

} // namespace

std::string Finding::text() const
{
  constexpr size_t k_most_shown = 4;
  std::string lines = message;
  for (const Fault& symptom : std::span(symptoms).first(std::min(symptoms.size(), k_most_shown))) {
    lines += sformat("\nalso {}: {}", name_of(symptom.code), before(symptom.message, "\n"));
  }
  if (symptoms.size() > k_most_shown) {
    lines += sformat("\nand {} more, which --json lists", symptoms.size() - k_most_shown);
  }
  return lines;
}

void sort_findings(Findings& findings)
{
  Findings sorted;
  std::unordered_set<std::string> seen;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    for (const Finding& finding : findings) {
      if (finding.severity == severity && seen.insert(finding.message).second) {
        sorted.push_back(finding);
      }
    }
  }
  findings = std::move(sorted);
}

Findings merge_by_cause(Findings findings)
{
  sort_findings(findings);
  Findings merged;
  for (Finding& finding : findings) {
    const bool can_merge =
        finding.cause.kind != Cause::Kind::own && finding.severity != Severity::note;
    if (Finding* head = can_merge ? find_by(merged, &Finding::cause, finding.cause) : nullptr) {
      absorb(*head, std::move(finding));
    } else {
      merged.push_back(std::move(finding));
    }
  }
  return merged;
}

} // namespace cuenv
