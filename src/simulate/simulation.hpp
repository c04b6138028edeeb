#pragma once

#include "elf/closure.hpp"
#include "finding/code.hpp"
#include "python/gpu_packages.hpp"

namespace cuenv {

// Why one load of a simulated process is made.
struct Role {
  static Role of(const Framework& framework);
  // `frameworks` are those that are installed.
  static Role of(const GpuPackage& package, std::span<const Framework> frameworks);

  Need need = Need::required;
  Severity cap = Severity::error; // the most that a fault in it can weigh
  std::string module;             // the import that causes it; empty if the command itself does
  std::string package;            // the distribution of that module
  std::string framework;          // the name of the one that it is, or is built on
  bool is_extension = false;      // its package is no framework
  Version cuda;                   // what it is meant to run on, as far as is known
  bool is_at_import = false;      // if the import of `module` works, so has this load
  size_t builds = 1;              // of its file, of which none can load
};

// One process of the target, as the loader would build it.
struct Simulation {
  const Object& object_at(Index index) const { return closure.objects[index]; }
  // The request that mapped an object.
  const Request& request_for(const Object& object) const
  {
    return closure.requests[object.request];
  }
  const Role& role_of(const Request& request) const { return roles[request.load]; }
  const Role& role_of(const Object& object) const { return role_of(request_for(object)); }
  // An object's soname if that is one of NVIDIA's, else the name that it was asked for by.
  std::string cuda_name_of(const Object& object) const;
  // The real path of the file that made a request.
  const std::string& requester_of(const Request& request) const;
  // Whether no file answers a request. A package's lack of a driver is left to the probe.
  bool is_missing(const Request& request) const;
  // The requests and the objects of the loads that were not undone.
  std::vector<const Request*> requests() const;
  std::vector<const Object*> objects() const;
  std::vector<const Object*> startup_libraries() const;

  Closure closure;
  std::vector<Role> roles; // one for each load
};

} // namespace cuenv
