#include "version/limits.hpp"

namespace cuenv {
namespace {

// What limits admit changes only at a bound or where one of its series ends. So a version at each
// such place, and one just above it, stand for all versions.
Strings trial_versions(const Limits& limits)
{
  Strings trials{"0"};
  for (const Requirement& limit : limits) {
    for (const std::string& bound : limit.bounds()) {
      const std::string release(leading_number(bound));
      append(trials, {bound, release + ".0.0.0.1"});
      std::string series;
      for (const std::string& part : words(release, ".")) {
        const int64_t number = std::min<int64_t>(parse_integer(part).value_or(0), INT32_MAX);
        const std::string next = series + std::to_string(number + 1);
        append(trials, {next, next + ".0.0.0.1"});
        series += part + ".";
      }
    }
  }
  return trials;
}

} // namespace

bool all_admit(const Limits& limits, std::string_view version)
{
  return std::ranges::all_of(limits,
                             [&](const Requirement& each) { return each.admits(version) == true; });
}

bool can_all_be_met(const Limits& limits)
{
  return std::ranges::any_of(trial_versions(limits),
                             [&](const std::string& trial) { return all_admit(limits, trial); });
}

std::string joint_clauses(const Limits& limits)
{
  Limits clauses;
  for (const Requirement& limit : limits) {
    for (const std::string& clause : words(limit.limits(), ",")) {
      if (std::optional<Requirement> alone = Requirement::parse(limit.name() + clause)) {
        clauses.push_back(std::move(*alone));
      }
    }
  }
  const Strings trials = trial_versions(clauses);
  for (size_t index = clauses.size(); index-- > 0;) {
    Limits others = clauses;
    others.erase(others.begin() + static_cast<ptrdiff_t>(index));
    const auto is_treated_alike = [&](const std::string& trial) {
      return all_admit(others, trial) == all_admit(clauses, trial);
    };
    if (std::ranges::all_of(trials, is_treated_alike)) {
      clauses = std::move(others);
    }
  }
  return join(mapped(clauses, &Requirement::limits), ",");
}

} // namespace cuenv
