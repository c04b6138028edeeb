#pragma once

#include "util/text.hpp"

#include <functional>

// Where a file goes that has to make way and may be somebody's work: PREFIX/.cuenv-kept, which is
// laid out as the environment is. cuenv never deletes the last copy of anything there.

namespace cuenv {

std::string kept_directory(const std::string& prefix);

class KeptFiles {
public:
  // `announce` is given each folder before the first file goes there, since cuenv may be killed.
  explicit KeptFiles(std::function<void(const std::string&)> announce)
      : m_announce(std::move(announce))
  {
  }

  // Keeps `file`, which belongs at `path` of the environment, and leaves it where it is.
  void add_copy(const std::string& prefix, const std::string& path, const std::string& file);
  // The same, but takes it away.
  void take(const std::string& prefix, const std::string& path, const std::string& file);
  // Keeps the content of a file outside any environment, in a folder of the user's own.
  void add_text(const std::string& directory, const std::string& name, std::string_view content);

  // Those that this has added, and that are still there.
  Strings paths() const;

private:
  std::string place_for(const std::string& directory, const std::string& path,
                        const std::string& file);

  std::function<void(const std::string&)> m_announce;
  Strings m_announced;
  Strings m_paths;
};

// Removes what is in its place in the environment again.
void drop_kept_duplicates(const std::string& prefix);

} // namespace cuenv
