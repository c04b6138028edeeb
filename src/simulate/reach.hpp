#pragma once

#include "host/host.hpp"
#include "job/target.hpp"

namespace cuenv {

// The modules that the command is shown to import, top-level names first.
struct Reach {
  Strings modules;
  // With those that a shell script imports after it has changed where files are sought.
  Strings on_other_paths;
  Strings unverified; // what was not read, in words
};

// With no code to read, as in `cuenv check` alone or a bare `python`, the question is about the
// environment. So it is with a script that is not there: its name is mistyped, or an image is only
// given it at its start.
bool names_no_code(Host& host, const Target& target);

// Reading can prove that a module is reached, and never that it is not.
//
// Depth::project uses what is already known of the target. Depth::installed reads on, through
// installed packages and the Python commands of a shell script, which can take many files.
Reach reach_of(Host& host, const Target& target, const Profile& profile, Depth depth);

// The same, worked out for each depth when it is first asked for.
class LazyReach {
public:
  LazyReach(Host& host, const Target& target, const Profile& profile)
      : m_host(host), m_target(target), m_profile(profile)
  {
  }

  const Strings& modules(Depth depth);

private:
  Host& m_host;
  const Target& m_target;
  const Profile& m_profile;
  std::map<Depth, Strings> m_modules;
};

} // namespace cuenv
