// toolchain-not-found

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Of the requests that fail for want of the toolchain, or of its cuDNN, the one that weighs most.
std::optional<RequestInProcess> worst_victim(const Evidence& evidence)
{
  const auto weight = [&](const Role& role) {
    return std::pair(reaches(evidence, role), severity_of(role));
  };
  const bool lacks_only_cudnn =
      evidence.selection.is_short_of(Installation::Product::cudnn) && evidence.toolchain();
  std::optional<RequestInProcess> worst;
  for (const RequestInProcess& each : all_requests(evidence)) {
    if (!each.object && !is_for_other_cuda(evidence, each.role)
        && (lacks_only_cudnn ? is_cudnn(each.request.name) : is_pinned(each.request.name))
        && (!worst || weight(each.role) > weight(worst->role))) {
      worst.emplace(each);
    }
  }
  return worst;
}

// Where the environment was meant to hold the libraries, its missing wheel is the real cause.
std::optional<Cause> cause_in_environment(const Evidence& evidence, const RequestInProcess& victim)
{
  const Shortfall& shortfall = *evidence.selection.shortfall;
  const bool lacks_users_cuda =
      shortfall.product == Installation::Product::cuda && evidence.profile.pins_cuda();
  if (lacks_users_cuda || !shortfall.root.empty()) {
    return std::nullopt;
  }
  return missing_library_cause(evidence, victim.role, victim.request.name);
}

} // namespace

void check_toolchain(const Evidence& evidence, Faults& faults)
{
  const std::optional<Shortfall>& shortfall = evidence.selection.shortfall;
  if (!shortfall) {
    return;
  }
  Fault fault{
      Code::toolchain_not_found,
      Severity::error,
      sformat("no {} was found for profile {}", shortfall->describe(), evidence.profile.name),
      MissingLibrary{MissingLibrary::no_toolchain},
      {Cause::Kind::toolchain}};
  for (const PassedOver& passed : shortfall->passed_over) {
    fault.message += "\npassed over " + shortfall->explain(passed);
  }
  const std::optional<RequestInProcess> victim = worst_victim(evidence);
  if (const std::optional<Cause> cause =
          victim ? cause_in_environment(evidence, *victim) : std::nullopt;
      cause && *cause != fault.cause) {
    fault.cause = *cause;
    fault.is_symptom = true;
  }
  if (!evidence.toolchain() && evidence.has_users_pin()) {
    faults.push_back(std::move(fault));
  } else if (victim || evidence.simulations.empty()) {
    // A pin that cuenv derived by itself is no reason to refuse what would load.
    fault.severity = victim ? severity_of(victim->role) : Severity::warning;
    faults.push_back(in_package(evidence, victim ? victim->role : Role(), std::move(fault)));
  }
}

} // namespace cuenv
