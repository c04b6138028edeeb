#pragma once

#include "commands/fix.hpp"

// Finds releases that mend a finding by trying them. Each is unpacked outside the environment and
// put first on Python's path, and the job is examined with it.

namespace cuenv {

constexpr size_t k_most_tries = 24;
constexpr uint64_t k_most_tried_bytes = 12'000'000'000; // unpacked, over all the tries

// The fix that installs the first releases that work; blank if none does. The finding is one of
// `now`'s, and has suspects.
Fix search_for_releases(const Host& world, const LaunchRequest& request, const Assessment& now,
                        const Finding& finding, const AssessmentOptions& how,
                        const FixOptions& options);

} // namespace cuenv
