#pragma once

#include "fix/undo/snapshot.hpp"

// Anyone may have written to an environment since its snapshot was taken, even while the installer
// ran. So a difference between the two proves nothing, and the installers' records decide:
//
// - A file is the step's only if a package that the step changed lists it.
// - A file is nobody's work only if a record has it just as it is, and an index can give it back.

namespace cuenv {

// How an environment differs from a snapshot. Paths are relative to the environment.
class StepChanges {
public:
  using Paths = std::set<std::string>;

  StepChanges(const Host& host, const Snapshot& snapshot);

  const Paths& added() const { return m_added; }
  const Paths& displaced() const { return m_displaced; }
  const InstalledFiles& installed_now() const { return m_now; }
  // Those that the step has changed, as far as can be shown.
  const PackageNames& packages() const { return m_touched; }
  // Those that are still installed, but that have lost a file to another package.
  PackageNames damaged_packages() const;

  // Whether what is at `path` now has to make way.
  bool has_written(const std::string& path) const;
  // Whether a saved file that is gone is to come back.
  bool has_removed(const std::string& path) const;
  // Whether a new file that no record lists looks like the work of an installer that was cut short.
  bool may_have_left(const std::string& path) const;

  // What the file that is at `path` now is to the step.
  enum class Standing { installed_by_it, installed_by_another, may_be_work };
  Standing standing_of(const std::string& path) const;
  // Whether the file that was saved for `path` may be somebody's work.
  bool has_saved_work(const std::string& path) const;

private:
  bool may_be_of_step(const std::string& name) const;
  bool is_half_linked(const InstalledFiles::Owner& owner) const;

  const Snapshot& m_snapshot;
  StepScope m_scope;
  bool m_is_settled;
  InstalledFiles m_before;
  InstalledFiles m_now;
  Paths m_added;
  Paths m_displaced;
  PackageNames m_irreplaceable_before;
  PackageNames m_irreplaceable_now;
  PackageNames m_replaced; // their records have changed
  PackageNames m_touched;  // those, and the ones that have only begun to change
  Paths m_metadata;        // of the replaced ones, old and new
  std::set<uint64_t> m_displaced_inodes;
};

} // namespace cuenv
