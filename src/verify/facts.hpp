#pragma once

#include "command/command.hpp"
#include "finding/finding.hpp"
#include "gpu/machine.hpp"
#include "gpu/probe_run.hpp"
#include "profile/profile.hpp"
#include "python/extensions.hpp"
#include "toolchain/lock.hpp"

// Everything that the rules may look at.

namespace cuenv {

// What is about to be started.
struct Target {

  bool is(Command::Kind kind) const { return command && command->kind == kind; }

  std::optional<Command> command; // none: the Python environment alone
  Environment environment;        // what the program that does the work will see
  std::optional<Python> python;
  bool is_python_guessed = false; // the command does not name it
  Invocation invocation;          // Python's own command line
  Imports imports;
  std::vector<Framework> frameworks;
  size_t unread_words = 0; // at the end of the command line; they played no part in any of this
};

// Why one load of a simulated process is made.
struct Role {
  static Role of(const Framework& framework);

  Need need = Need::required;
  Severity cap = Severity::error; // the most that a fault in it can weigh
  std::string module;             // the import that causes it; empty if the command itself does
  std::string package;            // the distribution of that module
  std::string framework;          // the name of the one that it is, or is built on
  bool is_extension = false;
};

// One process of the target, as the loader would build it.
struct Simulation {
  const Role& role_of(const Request& request) const { return roles[request.load]; }
  const Role& role_of(const Object& object) const
  {
    return role_of(process.requests()[object.request]);
  }
  // The requests and the objects of the loads that were not undone.
  std::vector<const Request*> requests() const;
  std::vector<const Object*> objects() const;
  std::vector<const Object*> startup_libraries() const;
  // The request that mapped an object.
  const Request& request_for(const Object& object) const
  {
    return process.requests()[object.request];
  }
  // The real path of the file that made a request.
  const std::string& requester_of(const Request& request) const;

  Process process;
  std::vector<Role> roles; // one for each load
};

// What the guard always reserves of each thread's stack.
constexpr uint64_t k_usual_static_tls = 25000;

struct Facts {
  const Toolchain* toolchain() const
  {
    return selection.toolchain ? &*selection.toolchain : nullptr;
  }
  // Null for a load that has to do with none.
  const Framework* framework_of(const Role& role) const;
  // Whether the command is shown to make a load.
  bool reaches(const Role& role) const
  {
    return role.module.empty() || contains(reached, role.module);
  }

  // For whose sake the toolchain, or else the CUDA in use, is there.
  Role role_of_cuda() const;
  // Whether a reached part of the target loads a library of this stem.
  bool needs(std::string_view stem) const;
  // Whether a load is for a framework of another CUDA major than the toolchain's. Under a pin that
  // is a finding of its own; without one, a second framework may bring its CUDA along.
  bool is_for_other_cuda(const Role& role) const;
  // The CUDA that will run: the toolchain's, else what the target was built for.
  Version cuda_in_use() const;

  Host* host = nullptr;
  Profile profile;
  Pin pin;
  Target target;
  Strings reached; // the top-level modules that the command is shown to import
  Selection selection;
  std::string lock_path;
  std::optional<LockEntry> locked;
  bool is_lock_expected = false; // the project has a lock, and the profile is the project's
  Discovery* discovery = nullptr;
  Environment inherited;
  std::vector<Simulation> simulations;
  std::vector<NativeDistribution> native_distributions;
  Machine machine;
  std::string
      driver; // the real path of the libcuda.so.1 on the search path; empty if there is none
  uint64_t static_tls = 0;   // what is reserved for the guard's sake
  bool lacks_python = false; // the profile names an environment that is not there
  bool is_ambient = false;
};

} // namespace cuenv
