#pragma once

#include "repair/record.hpp"

namespace cuenv {

// Keeps what one run of `fix` is about to change. Nothing is written, and the record of the fix
// before stays, until the first such call. The caller has the turn.
class Recorder {
public:
  // `blank` has the folder, the subject and the directory.
  Recorder(Host& host, FixRecord blank) : m_host(host), m_record(std::move(blank)) {}

  void before_changing_packages(const std::string& prefix);
  void before_changing_file(const std::string& path);
  void after_adding_toolchain(const std::string& name);
  // A fix that has not `succeeded` in its steps is continued by the next, so that one undo puts
  // back both.
  void finish(bool succeeded);

  bool has_begun() const { return m_has_begun; }
  // Where it keeps the files of the packages that were replaced.
  Strings snapshots() const;

private:
  void begin();

  Host& m_host;
  FixRecord m_record;
  bool m_has_begun = false;
  Strings m_prefixes; // those that this run has taken a snapshot of
};

// Of a file's content, or of its absence.
std::string digest_of_file(const std::string& path);

} // namespace cuenv
