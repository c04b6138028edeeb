#pragma once

#include "host/host.hpp"
#include "util/text.hpp"

namespace cuenv {

// The command line. Each command reads the members that it has options for.
struct Options {
  // Whether the first word is the command only because no profile has its name.
  bool is_command_first() const { return !has_dashes && profile.empty() && !command.empty(); }

  std::string profile;
  Strings command; // the user's, with its arguments
  Strings files;
  Strings machines;
  Strings replaced; // the user's own builds that a fix may replace
  std::string root;
  std::string store;
  std::string project;
  std::string gpu;
  std::string isolation;
  std::string why;
  std::string format;
  std::string shell;
  std::string from;
  std::string output;
  std::string subject;     // the one word that a command such as `inspect` is about
  bool has_dashes = false; // before the command
  bool markdown = false;
  bool json = false;
  bool fresh = false;
  bool force = false;
  bool ide = false;
  bool ambient = false;
  bool tree = false;
  bool imports = false;
  bool all = false;
  bool stress = false;
  bool framework = false;
  bool dry_run = false;
  bool check = false;
  bool update = false;
  bool names = false;
  bool prompt = false;
  bool yes = false;
  bool undo = false;
};

constexpr int k_exit_ok = 0;
constexpr int k_exit_finding = 1;
constexpr int k_exit_usage = 2;
constexpr int k_exit_refused = 125;
constexpr int k_exit_not_executable = 126;
constexpr int k_exit_not_found = 127;

// Parses the command line and runs the command that it names. Returns the exit status.
int dispatch(Host& host, const Strings& arguments);

// The commands, one to a file.
int command_run(Host& host, const Options& options);
int command_check(Host& host, const Options& options);
int command_fix(Host& host, const Options& options);
int command_noexecstack(Host& host, const Options& options);
int command_smoke(Host& host, const Options& options);
int command_doctor(Host& host, const Options& options);
int command_explain(Host& host, const Options& options);
int command_list(Host& host, const Options& options);
int command_env(Host& host, const Options& options);
int command_init(Host& host, const Options& options);
int command_install(Host& host, const Options& options);
int command_lock(Host& host, const Options& options);
int command_uninstall(Host& host, const Options& options);
int command_clean(Host& host, const Options& options);
int command_hook(Host& host, const Options& options);
int command_activate(Host& host, const Options& options);
int command_deactivate(Host& host, const Options& options);
int command_completions(Host& host, const Options& options);
int command_allow(Host& host, const Options& options);
int command_deny(Host& host, const Options& options);
int command_ide(Host& host, const Options& options);
int command_compare(Host& host, const Options& options);
int command_trace(Host& host, const Options& options);
int command_inspect(Host& host, const Options& options);

} // namespace cuenv
