#include "toolchain/lock_recovery.hpp"

#include "util/conflicts.hpp"
#include "util/error.hpp"

namespace cuenv {
namespace {

std::optional<Lock> parse_if_sound(const std::string& text, const std::string& file)
{
  try {
    return Lock::parse(text, file);
  } catch (const Error&) {
    if (Lock::is_in_newer_format(text)) {
      throw;
    }
    return std::nullopt;
  }
}

} // namespace

RecoveredLock RecoveredLock::from(const std::string& text, const std::string& file)
{
  const Conflict sides = Conflict::in(text).value_or(Conflict{.ours = text, .theirs = text});
  RecoveredLock recovered{.had_conflict = sides.line > 0};
  for (const std::string* side : {&sides.ours, &sides.theirs}) {
    if (const std::optional<Lock> lock = parse_if_sound(*side, file)) {
      recovered.disputed = recovered.lock.add_entries_of(*lock);
    } else {
      recovered.is_damaged = true;
    }
  }
  return recovered;
}

} // namespace cuenv
