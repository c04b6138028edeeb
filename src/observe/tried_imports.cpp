#include "observe/tried_imports.hpp"

namespace cuenv {

std::optional<bool> TriedImports::have_worked() const
{
  std::optional<bool> answer = true;
  for (const ImportFailure& each : failures) {
    if (each.import.need != Need::required || each.import.is_neighbour
        || each.kind == ImportFailure::Kind::swallowed) {
      continue;
    }
    if (!each.is_inconclusive()) {
      return false;
    }
    answer.reset();
  }
  return answer;
}

const ImportFailure* TriedImports::failure_of(const OuterImport& import) const
{
  return find_where(failures, [&](const ImportFailure& each) {
    return each.import.module == import.module && each.kind != ImportFailure::Kind::swallowed;
  });
}

bool TriedImports::has_worked(const OuterImport& import) const
{
  return find_by(working, &WantedImport::module, import.module) != nullptr;
}

const WantedImport* TriedImports::first_lost_of(std::span<const WantedImport> earlier) const
{
  return find_where(earlier, [this](const WantedImport& each) {
    const ImportFailure* failure = failure_of(each);
    return !has_worked(each) && !(failure && failure->is_inconclusive());
  });
}

} // namespace cuenv
