// toolchain-not-found

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// A request that fails for want of the toolchain, or of its cuDNN.
struct Victim {
  const Request* request;
  const Role* role;
};

// The one whose failure weighs most; nothing if all that is asked for resolves even so.
std::optional<Victim> worst_victim(const Evidence& evidence)
{
  const auto weight = [&](const Role& role) {
    return std::pair(reaches(evidence, role), severity_of(role));
  };
  const bool lacks_only_cudnn =
      evidence.selection.is_short_of(Installation::Product::cudnn) && evidence.toolchain();
  std::optional<Victim> worst;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      if (request->object == k_no_index && !is_for_other_cuda(evidence, role)
          && (lacks_only_cudnn ? is_cudnn(request->name) : is_pinned(request->name))
          && (!worst || weight(role) > weight(*worst->role))) {
        worst = Victim{request, &role};
      }
    }
  }
  return worst;
}

// Where the environment was meant to hold the libraries, its missing wheel is the real cause.
std::optional<Cause> cause_in_environment(const Evidence& evidence, const Victim& victim)
{
  const Shortfall& shortfall = *evidence.selection.shortfall;
  const bool lacks_users_cuda =
      shortfall.product == Installation::Product::cuda && evidence.profile.pins_cuda();
  if (lacks_users_cuda || !shortfall.root.empty()) {
    return std::nullopt;
  }
  return missing_library_cause(evidence, *victim.role, victim.request->name);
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
  const std::optional<Victim> victim = worst_victim(evidence);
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
    fault.severity = victim ? severity_of(*victim->role) : Severity::warning;
    faults.push_back(in_package(evidence, victim ? *victim->role : Role(), std::move(fault)));
  }
}

} // namespace cuenv
