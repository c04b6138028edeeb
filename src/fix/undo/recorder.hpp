#pragma once

#include "fix/undo/record.hpp"
#include "fix/undo/restore.hpp"

namespace cuenv {

// Saves what one run of `fix` is about to change, and then has the change made. Nothing is written,
// and the record of the fix before stays, until the first such call. The caller has the turn.
class Recorder {
public:
  using Step = std::function<void()>;
  using StepOnSnapshot = std::function<void(const Snapshot&)>;

  // `blank` has the folder, the subject and the directory.
  Recorder(Host& host, FixRecord blank, KeptFiles& kept)
      : m_host(host), m_record(std::move(blank)), m_kept(kept)
  {
  }

  void change_environment(const std::string& prefix, const StepScope& scope,
                          const StepOnSnapshot& step);
  void change_file(const std::string& path, std::string_view content);
  // For a step whose outcome is not known beforehand.
  void change_files(const Strings& paths, bool by_cuenv, const Step& step);
  void after_adding_toolchain(const std::string& name);
  // Otherwise the next fix continues this one, so that one undo puts back both.
  void mark_as_finished();

  bool has_begun() const { return m_has_begun; }
  const FixRecord& record() const { return m_record; }

private:
  void begin();
  void add_file(FixRecord::File file);

  Host& m_host;
  FixRecord m_record;
  KeptFiles& m_kept;
  bool m_has_begun = false;
};

} // namespace cuenv
