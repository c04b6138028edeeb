#include "finding/finding.hpp"

#include "util/format.hpp"

#include <algorithm>
#include <unordered_set>

namespace cuenv {
namespace {

constexpr std::string_view k_code_names[] = {
    "toolchain-not-found", "missing-library",  "missing-symbol",    "missing-version",
    "damaged-library",     "soname-mismatch",  "foreign-library",   "shadowed-library",
    "mixed-libraries",     "executable-stack", "missing-framework", "framework-mismatch",
    "cpu-only-build",      "package-conflict", "missing-jit-tool",  "missing-compiler",
    "compiler-mismatch",   "no-gpu",           "gpu-hidden",        "gpu-busy",
    "wrong-driver",        "driver-too-old",   "driver-mismatch",   "unsupported-gpu",
    "smoke-failed",        "lock-drift",       "static-tls",        "misplaced-key",
    "unverified",
};
static_assert(std::size(k_code_names) == static_cast<size_t>(Code::unverified) + 1);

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
  head.depends_on_reach = head.depends_on_reach || other.depends_on_reach;
  head.symptoms.push_back({other.code, std::move(other.message), std::move(other.package)});
  std::ranges::move(other.symptoms, std::back_inserter(head.symptoms));
}

} // namespace

std::string Finding::text() const
{
  constexpr size_t k_most_shown = 4;
  std::string lines = message;
  for (const Symptom& symptom :
       std::span(symptoms).first(std::min(symptoms.size(), k_most_shown))) {
    lines += sformat("\nalso {}: {}", name_of(symptom.code), before(symptom.message, "\n"));
  }
  if (symptoms.size() > k_most_shown) {
    lines += sformat("\nand {} more, which --json lists", symptoms.size() - k_most_shown);
  }
  return lines;
}

std::string_view name_of(Code code)
{
  return k_code_names[static_cast<size_t>(code)];
}

std::string_view name_of(Severity severity)
{
  constexpr std::string_view k_names[] = {"note", "warning", "error"};
  return k_names[static_cast<size_t>(severity)];
}

Strings code_names()
{
  return {std::begin(k_code_names), std::end(k_code_names)};
}

std::optional<Code> code_named(std::string_view name)
{
  const auto* found = std::ranges::find(k_code_names, name);
  if (found == std::end(k_code_names)) {
    return std::nullopt;
  }
  return static_cast<Code>(found - std::begin(k_code_names));
}

bool has_error(const Findings& findings)
{
  return std::ranges::any_of(
      findings, [](const Finding& finding) { return finding.severity == Severity::error; });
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
    const auto head =
        can_merge ? std::ranges::find(merged, finding.cause, &Finding::cause) : merged.end();
    if (head == merged.end()) {
      merged.push_back(std::move(finding));
    } else {
      absorb(*head, std::move(finding));
    }
  }
  return merged;
}

} // namespace cuenv
