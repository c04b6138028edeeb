#pragma once

#include "commands/assessment.hpp"
#include "fix/preview.hpp"
#include "util/error.hpp"

// `cuenv fix`: examine, plan, ask, apply, and start again from the top, since one fault can hide
// another.

namespace cuenv {

struct FixOptions {
  bool may_change = true;    // if not, the first plan is shown and no turn is waited for
  bool is_confirmed = false; // the user has said yes beforehand
  std::function<bool(const PreviewedPlan&)> approve;
  // Asked for each build of the user's own that an approved plan would replace.
  std::function<bool(const std::string& name, const std::string& source)> may_replace;
  std::function<void(const std::string&)> report; // what is being done now
  // Work that may take long and prints nothing. It lasts until the next call of any of these.
  std::function<void(std::string_view)> on_quiet_work;
};

// The last assessment, and what has led to it.
struct FixOutcome : Assessment {
  std::vector<PreviewedPlan> plans;
  size_t applied = 0;           // how many of them were carried out to their end
  bool is_recorded = false;     // there is something for `--undo` to put back
  Strings snapshots;            // where replaced files are saved for that
  Strings kept;                 // the files of the user's that had to make way, where they are now
  std::optional<Error> problem; // what stopped it
};

FixOutcome fix_command(Host& host, LaunchRequest request, const FixOptions& options);

// What to say when the first of the user's files goes to a folder.
std::string on_keeping_in(const std::string& folder);

// What a fix with this request is recorded under, and where it is made from.
struct FixPlace {
  std::string subject;
  std::string directory;
};

FixPlace place_of_fix(Host& host, LaunchRequest request);

} // namespace cuenv
