#pragma once

#include "observe/evidence.hpp"
#include "python/owners.hpp"
#include "trial/child.hpp"

// From a traceback to the packages at fault.

namespace cuenv {

// Whether an error is of a kind that a machine without a driver gives.
bool is_about_driver(std::string_view text);

// `outcome` is a failure.
ImportFailure explain_failure(Host& host, const Evidence& evidence, const Owners& owners,
                              const WantedImport& import, const ImportOutcome& outcome);

// For each package that went on although a native file did not load, and none took its place.
std::vector<ImportFailure> swallowed_failures(const Evidence& evidence, const Owners& owners,
                                              const WantedImport& import,
                                              const ImportOutcome& outcome, const Names& loaded);

} // namespace cuenv
