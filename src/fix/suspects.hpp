#pragma once

#include "fix/context.hpp"
#include "fix/finding.hpp"
#include "install/releases.hpp"

// Where nothing says which releases would mend a fault: the packages that may be at odds, and the
// other releases of them that are worth a try.

namespace cuenv {

// Each is the name of a distribution, and may be empty.
struct Suspects {
  // Blank where the failure is in nobody's code.
  static Suspects of(const Evidence& evidence, const ImportFailure& failure);
  // Nothing unless other releases may mend the finding.
  static std::optional<Suspects> of(const Evidence& evidence, const Finding& finding);

  // "diffusers or huggingface-hub".
  std::string describe() const;

  std::string user;      // its code fails
  std::string provider;  // it lacks what that code wants
  std::string importer;  // through which the job has come to the user
  std::string framework; // what the user is built on, or the provider if that is one
  Strings unmet;         // requirements that are known to be missed
};

// The failure that a finding is, or explains; null if there is none.
const ImportFailure* failure_behind(const Evidence& evidence, const Finding& finding);

// The likeliest first. Each is a list of requirements that go in together.
std::vector<Strings> moves_for(const FixContext& context, const Suspects& suspects,
                               ReleaseIndex& index);

} // namespace cuenv
