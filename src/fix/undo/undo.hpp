#pragma once

#include "fix/undo/kept_files.hpp"
#include "fix/undo/record.hpp"
#include "gpu/running.hpp"

// `cuenv fix --undo`.

namespace cuenv {

// What becomes of a file of the project's that is not as it was before the fix.
struct FileUndo {
  std::string path;
  bool existed = false;
  std::string earlier_copy; // in the record's folder
  // If it has been edited since, it stays. This is then where the earlier content goes, if any.
  bool stays = false;
  std::string beside;
  bool may_hold_edit = false; // another program wrote it, and may not have been the only one
};

struct UndoPlan {
  FixRecord record;
  std::vector<Difference> differences; // in the packages, from now to then
  Strings edited_files;                // of those packages
  std::vector<FileUndo> files;
  std::vector<RunningJob> jobs;
};

// The folder of the last fix that was made in the request's environment or from its directory;
// empty if there is none.
std::string last_fix_of(Host& host, const std::string& subject, const std::string& directory);

// The caller has the turn. Throws if the fix can no longer be undone.
UndoPlan plan_undo(Host& host, FixRecord record);
// Returns what has become of the project's files, which may have changed since they were planned
// for.
std::vector<FileUndo> undo(Host& host, const FixRecord& record, KeptFiles& kept);

} // namespace cuenv
