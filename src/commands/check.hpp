#pragma once

#include "fix/finding.hpp"
#include "launch/launch.hpp"

// A diagnosis with its fixes, which `cuenv check` shows and most other commands start from.

namespace cuenv {

struct Verdict : Diagnosis {
  Findings findings;
};

// With the profile "auto", if it names none and its project has no default.
LaunchRequest with_any_profile(Host& host, LaunchRequest request);

// The findings for those of the diagnosis's faults that lie within `scope`.
Findings findings_in(Host& host, const Diagnosis& diagnosis, Scope scope = Scope::all);
Verdict verdict_on(Host& host, Diagnosis diagnosis);

// All that needs no GPU.
Verdict check(Host& host, const LaunchRequest& request);
// The same for each of the request's machines in turn, or for this one if it names none.
std::vector<Verdict> check_on_each(Host& host, LaunchRequest request);

// Tries the imports once, here, and adds what they do to each verdict.
void add_imports(Host& host, std::vector<Verdict>& verdicts);

// The installed packages that the job imports and that the catalog does not know, by their modules.
Strings unknown_packages(Host& host, const Verdict& verdict);

// The stages as far as the toolchain, and what is wrong with that. Nothing is written.
struct Choice {
  Intent intent;
  Selection selection; // unlike the copy in the evidence, it keeps the variables of its search
  Evidence evidence;
  Findings findings;
};

Choice choose_toolchain(Host& host, const LaunchRequest& request);

} // namespace cuenv
