#pragma once

#include "commands/check.hpp"

// What `cuenv fix` judges by, before it plans and after it applies: the files, the GPU and the
// imports.

namespace cuenv {

struct Assessment {
  bool has_computed() const { return verdict.smoke.report.passed(); }

  std::unique_ptr<Host> host; // which the verdict looks into
  Verdict verdict;
  // Of the same command without cuenv, where it passes only with it and no pin asks for that.
  std::optional<Verdict> failure_without_cuenv;
  std::string withheld; // the stranger's code for whose sake the imports were not tried, in words
};

struct AssessmentOptions {
  bool is_confirmed = false; // the user has agreed to the fix, and so to running the project's code
  std::vector<WantedImport> worked_before;
  std::string bytecode; // a directory for what the imports compile
  // Asked whether the imports are still worth a try, once the files have been judged. May be null.
  std::function<bool(const Findings&)> goes_on;
};

// Looks at `world` as it is now.
Assessment assess(const Host& world, const LaunchRequest& request,
                  const AssessmentOptions& options);

} // namespace cuenv
