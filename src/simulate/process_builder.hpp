#pragma once

#include "elf/loader.hpp"
#include "python/providers.hpp"
#include "simulate/reach.hpp"
#include "simulate/simulation.hpp"

#include <set>

namespace cuenv {

// Makes the loads of one simulated process, and keeps the role of each. A failure that matters is
// left mapped as far as it got, for the rules to explain.
class ProcessBuilder {
public:
  ProcessBuilder(Host& host, const std::string& program, const Environment& environment,
                 const LoaderOptions& options, LazyReach& reach, const Role& start = {});

  void run(const std::vector<Step>& steps, Role role);
  // Loads one build of each module, after the libraries of other packages that it links to.
  void load_modules(const GpuPackage& package, Role role, const Providers& providers);
  // A failure is kept only if the job is sure to meet it.
  void load_plain_module(const PlainModule& module, const Target& target,
                         const Providers& providers);
  // Opens the plug-ins that the catalog knows of, for the libraries that are loaded.
  void open_plugins(Need need);
  // Adds what NVIDIA's libraries open by themselves, and then the driver.
  Simulation finish(bool uses_gpu) &&;

private:
  // For whom a module is loaded.
  struct Importer {
    const Package& package;
    const Role& role;
    const Providers& providers;
  };

  bool load_module(const NativeModule& module, const GpuPackage& package, const Role& role,
                   const Providers& providers);
  void give_up_since(Index start);
  bool is_mapped(const Request& request) const;
  bool is_mapped(Index object) const;
  std::span<const Request> requests_of(const Load& load) const;
  Index caller_for(const std::string& path);
  const Load& attempt(const std::string& name, Index caller, OpenMode mode, const Role& role);
  void open(const Step& step, Index caller, const Role& role);
  Role strongest_role_for(Index index);
  void pass_on_failures();
  void follow_late_opens(Index index);

  std::optional<Providers::Provider> provider_for(const Request& request, const Importer& importer);
  bool lacks_unrelated_library(const Load& load, const Importer& importer);
  void retry_with_providers(const Load& first, const Importer& importer);
  std::pair<size_t, size_t> faults_of(const Load& load) const;

  Host& m_host;
  const Environment& m_environment;
  Process m_process;
  std::vector<Role> m_roles; // one for each load
  LazyReach& m_reach;
  std::set<const RecordedFile*> m_preloaded;
};

} // namespace cuenv
