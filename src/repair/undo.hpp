#pragma once

#include "repair/record.hpp"

// `cuenv fix --undo`.

namespace cuenv {

struct UndoPlan {
  FixRecord record;
  std::vector<Difference> differences; // in the packages, from now to then
  Strings files;                       // those that get their earlier content back
  Strings edited_files;                // those that have changed since the fix, and stay
};

// The folder of the last fix that was made in the request's environment or from its directory;
// empty if there is none.
std::string last_fix_of(Host& host, const std::string& subject, const std::string& directory);

// The caller has the turn. Throws if the fix can no longer be undone.
UndoPlan plan_undo(Host& host, FixRecord record);
void undo(Host& host, const UndoPlan& plan);

// Where the earlier content of a file that stays is put.
std::string earlier_copy_of(const std::string& path);

} // namespace cuenv
