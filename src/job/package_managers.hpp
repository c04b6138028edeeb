#pragma once

#include "job/command.hpp"

// Commands that only manage packages, and so have to run whatever is broken.

namespace cuenv {

// The command that these words start behind `sudo`, `xargs`, `timeout` and their kin, as far as
// their names tell.
Strings behind_prefixes(Strings words);

// What the first word does with the others. Shells are not looked into.
PackageWork package_work_of(const Strings& words);

// Whether some arguments would make the program manage packages.
bool may_manage_packages(const std::string& name);

// What the shell does by itself, and the tools with which files are fetched and put in place.
bool is_everyday_command(const std::string& program);

// Finds out whether a script manages packages, and starts nothing else that could need a GPU.
class PackageWorkTally {
public:
  // Takes one command from behind its prefixes. False unless its name shows that it is no job.
  bool add(const Strings& words);
  // For a command that may be a job, and for a part of the script that could not be read.
  void give_up() { m_may_start_job = true; }
  // Takes back the commands since then, which still count against the limit.
  void return_to(const PackageWorkTally& earlier);

  bool has_given_up() const { return m_may_start_job || m_commands_left < 0; }
  // Whether any command may have changed the directory.
  bool has_moved() const { return m_has_moved; }
  PackageWork result() const { return has_given_up() ? PackageWork::none : m_work; }

private:
  PackageWork m_work = PackageWork::none;
  bool m_may_start_job = false;
  bool m_may_have_created = false; // an environment
  bool m_has_moved = false;
  int m_commands_left = 2048;
};

} // namespace cuenv
