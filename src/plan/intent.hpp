#pragma once

#include "gpu/other_machine.hpp"
#include "job/build.hpp"
#include "job/target.hpp"
#include "profile/project.hpp"
#include "toolchain/lock.hpp"

namespace cuenv {

// What the command line asks for.
struct LaunchRequest {
  std::string profile; // empty: the default one
  Strings command;     // empty: the Python environment alone
  std::optional<Project> project;
  std::optional<GpuMode> gpu;
  std::optional<Isolation> isolation;
  Command::Libraries libraries = Command::Libraries::refused;
  bool is_ambient = false; // no profile, and the environment as it is
  bool ignores_lock = false;
  // Where none is named, a `cuenv run` within the command may choose the profile.
  bool takes_inner_profile = false;
  bool may_lack_python = false; // the profile's environment need not exist yet
  std::string source;           // the only one that fixes may name, "pypi" or "conda"; may be empty
  // Where it will run, if not here. The first is judged, and a fix has to suit all.
  std::vector<OtherMachine> machines;
  Strings machine_arguments; // how the user has named them
  Strings launch_options;    // --gpu, --isolation and --project, as they were given
  Strings assumptions;       // what is taken for granted about an image, in words
};

// What the project's lock says of one profile.
struct LockedProfile {
  std::string path; // empty if there is no lock
  std::optional<LockEntry> entry;
  bool is_expected = false; // the profile is the project's, so the lock should have an entry
};

// What will really start, in which Python and under which profile.
struct Intent {
  std::optional<Project> project;
  Profile profile;
  LockedProfile lock;
  bool is_ambient = false;
  bool lacks_python = false; // the profile names an environment that is not there
  Environment inherited;     // less what an earlier profile did to it
  Environment environment;   // with this profile's variables and its Python
  Target target;
  // The command, if it is one of the toolkit's programs. Those come from the toolchain, so the
  // target is a blank, or what such a program launches, until `prepare` has put that on PATH.
  Strings tool_command;
  std::optional<Build> build;
  std::optional<OtherMachine> machine; // where it runs, if not here
  // These are the request's.
  std::string source;
  Strings machine_arguments;
  Strings launch_options;
  Strings assumptions;
};

// The first stage. Throws for a profile, a lock or a command that cannot be used.
Intent resolve(Host& host, const LaunchRequest& request);

// The machine that the command runs on, with the driver that it finds in `environment`.
Machine machine_for(Host& host, const Intent& intent, const Environment& environment);

// The interpreter that serves the project where no command names one; empty if there is none.
std::string project_python(Host& host, const Intent& intent);
// Puts the bin/ of the profile's Python, if it names one, at the front of PATH.
void prepend_python(Host& host, Environment& environment, const Profile& profile);
// What to say of a profile whose `python` is not there.
std::string describe_missing_python(const Profile& profile);

} // namespace cuenv
