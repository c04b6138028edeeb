#pragma once

#include "python/interpreter.hpp"

namespace cuenv {

// Which distribution a file or a module belongs to. It reads the record of every one, so it is for
// those who have run the imports, and not for a launch.
class Owners {
public:
  // Both must outlive it.
  Owners(Host& host, const Python& python);

  // Each is null if no distribution has it. Of several, it is the one whose file is on the disk.
  const Package* of_file(const std::string& file) const;
  const Package* of_module(const std::string& module) const;

  // The names by which a distribution is imported, the likeliest first.
  Strings modules_of(const Package& package) const;

  // Code that a distribution records, and that is gone or has another size.
  struct Change {
    std::string path;
    const Package* overwriter; // the distribution whose file is there now; may be null
  };

  std::optional<Change> first_change_in(const Package& package) const;

private:
  struct Claim {
    const Package* package;
    int64_t size;
  };

  bool is_on_disk(const std::string& path, const Claim& claim) const;

  Host& m_host;
  const Python& m_python;
  std::multimap<std::string, Claim> m_claims; // on Python source and libraries, by path
};

} // namespace cuenv
