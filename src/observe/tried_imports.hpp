#pragma once

#include "catalog/packages.hpp"
#include "python/imports.hpp"

// What a real Python did with a job's imports. trial/ finds this out.

namespace cuenv {

// The most that one import may print.
constexpr size_t k_most_import_output = size_t{16} << 20;

struct WantedImport : OuterImport {
  Need need = Need::required; // what its failure means
  // No code names it, so a failure counts only if it also happens with no other import before it.
  bool stands_alone = false;
  bool is_neighbour = false; // it is no import of the job's, and has to go on working after a fix
};

struct ImportFailure {
  enum class Kind {
    raised,
    ended, // the process did: it crashed or exited
    hung,
    flooded,
    prompted,
    swallowed, // the import went on, though a native library did not load
  };

  // The distribution whose code failed; empty if it is not known.
  std::string culprit() const { return chain.empty() ? "" : chain.back(); }

  // Whether it says nothing of the environment, since the import could not be made as the job
  // would.
  bool is_inconclusive() const { return lacks_driver || !own_file.empty(); }

  WantedImport import;
  Kind kind = Kind::raised;
  std::string what;          // the innermost exception, or how the process ended
  std::string place;         // the file in which it happened, and the line
  std::string hint;          // what the package itself has said of it
  Strings chain;             // the distributions through which it came, outermost first
  std::string provider;      // the distribution that lacks what the last of those wants
  std::string absent_module; // one that is not installed
  std::string absent_library;
  Strings unmet;            // requirements of the chain's that may be the cause
  std::string changed_file; // one that is not as it was installed
  std::string changed_package;
  std::string overwriter;    // the distribution whose file that is now
  std::string own_file;      // one of the job's own that it wanted, and that was not run
  bool lacks_driver = false; // there is no other sign than that this machine has none
};

struct TriedImports {
  // Whether the job's own imports work. Nothing if one cannot be tried here, and no other fails.
  std::optional<bool> have_worked() const;
  // Null if the import has not failed, or was not tried.
  const ImportFailure* failure_of(const OuterImport& import) const;
  bool has_worked(const OuterImport& import) const;
  // Null if all of those, which have worked once, still do as far as can be tried.
  const WantedImport* first_lost_of(std::span<const WantedImport> earlier) const;

  std::vector<WantedImport> working;
  std::vector<ImportFailure> failures;
  Names loaded; // the real paths of the native files in the process
  // The job's own files that an installed module would get in place of another, and by which
  // import.
  std::map<std::string, std::string> hidden_by_own;
  Strings unverified; // what was left out, in words
};

} // namespace cuenv
