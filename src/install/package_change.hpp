#pragma once

#include "util/text.hpp"
#include "version/requirement.hpp"

#include <map>

// A change to the packages of one environment, and the commands that make it.

namespace cuenv {

// The normalised name of the package that a requirement is on.
std::string package_in(std::string_view requirement);

// Where pip has been told to get packages from.
struct Mirrors {
  bool is_set() const;
  // Whether a printed command has to do without one, which may hold a secret and has no variable.
  bool has_unnamed_secret() const;
  // For uv. An address that may hold a secret is left to `variables`, and never shown.
  Strings options() const;
  // What uv takes the remaining settings from.
  std::map<std::string, std::string> variables() const;

  std::string index;
  Strings extra_indexes;
  Strings find_links;
  Strings trusted_hosts;
  std::string proxy;
  std::string certificates;
  bool has_no_index = false;
  Strings set_by_variables; // those of PIP_INDEX_URL and PIP_EXTRA_INDEX_URL that are set
};

// The program that installs an environment's packages.
struct PackageTool {
  enum class Kind { pip, uv, conda };

  bool is_uv() const { return kind == Kind::uv; }
  // The words that start it, and then these.
  Strings with(const Strings& arguments) const;

  Kind kind = Kind::pip;
  Strings program;          // the words that start it
  std::string prefix;       // of the environment
  std::string python;       // the interpreter that uv is pointed at
  Mirrors mirrors;          // pip's, for a uv that has none of its own
  Strings channels;         // those that conda's packages came from
  std::string assumed_cuda; // what conda is to take the driver for, where there is none
  std::string spare_cache;  // a folder of packages for conda that shares no file with its own
  // mamba's own reinstall fails for a package that is not in its cache, or is from a mirror.
  bool cannot_reinstall = false;
};

// A project whose own tool keeps the environment in step with a lock file.
struct Manager {
  enum class Kind { none, uv, poetry, pixi };

  // "uv", "poetry" or "pixi".
  std::string program() const;
  // The manifest and the lock.
  Strings files() const;

  Kind kind = Kind::none;
  std::string directory;
  std::string manifest;
  std::string environment; // pixi's name for it
};

// How an installer or a manager can be asked what it would do.
enum class Preview { none, pip, uv, conda, poetry };

// One run of an installer or a manager.
struct PackageCommand {
  Strings argv;
  Preview preview = Preview::none;
  bool installs_wheels = false; // it is the installer's own, and looks at indexes
};

// Every word in the lists has passed `is_plain_requirement`.
struct ChangePackages {
  bool is_empty() const { return remove.empty() && reinstall.empty() && install.empty(); }
  // The manager's where there is one, else the installer's.
  std::vector<PackageCommand> commands() const;
  // The same for a user to paste. An address that may hold a secret is named by its variable.
  std::vector<Strings> commands_to_show() const;
  // The installer's own, whoever manages the project.
  std::vector<PackageCommand> bare_commands() const;

  Strings remove;           // names
  Strings reinstall;        // exact releases, each without what it requires
  Strings install;          // requirements
  std::string index;        // one to search beside the user's own
  bool skips_cache = false; // a file was damaged in place, and the installer's cache may share it
  PackageTool tool;
  Manager manager;
  bool is_locked = false; // the manager's lock has all of `install` already
  Strings undeclare;      // those of `remove` that the manager's manifest lists
};

} // namespace cuenv
