#pragma once

#include "gpu/smoke_cache.hpp"
#include "launch/target.hpp"
#include "profile/project.hpp"
#include "toolchain/view.hpp"

namespace cuenv {

struct LaunchRequest {
  std::string profile; // empty: the default one
  Strings command;
  std::optional<GpuMode> gpu;
  std::optional<Isolation> isolation;
  bool is_ambient = false; // no profile, and the environment as it is
  Command::Libraries libraries = Command::Libraries::refused;
  bool ignores_lock = false;
  bool may_lack_python = false; // the profile's environment need not exist yet
  std::optional<Project> project;
  bool finds_project = true; // from the working directory, in place of `project`
};

struct SmokeOptions {
  bool may_reuse = false; // an earlier pass, and the model's word that there is no driver
  bool all_devices = false;
  bool stress = false;
  std::function<void(const std::string& stage, const std::string& device)> on_stage;
};

// The pipeline: profile, target, toolchain, environment, verify, smoke. Each command calls the
// stages in that order and stops where it has what it needs.
class Launch {
public:
  // Reads the profile, finds the target and selects the toolchain. Writes nothing.
  Launch(Host& host, LaunchRequest request);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  // Builds the view and the environment.
  void prepare();
  // Whether there is a toolchain, and the right one. For those who stop at the environment.
  Findings verify_toolchain() const;
  // All that needs no GPU.
  Findings verify();
  // The probe, and the rules about the device.
  Findings smoke(const SmokeOptions& options);

  // Whether the smoke stage would end the same way again, given the journal and the ticket.
  bool is_smoke_repeatable() const;

  Host& host() const { return m_host; }
  const Facts& facts() const { return m_facts; }
  const std::optional<Project>& project() const { return m_request.project; }
  const Environment& environment() const { return m_environment; }
  const std::optional<View>& view() const { return m_view; }
  const SmokeAnswer& smoke_answer() const { return m_smoke; }
  Discovery& discovery() const { return *m_discovery; }

private:
  void read_profile();
  Target target_in(const Environment& environment) const;
  void select();
  void apply_lock();
  void isolate(const std::string& view);
  ProbeRequest probe_request(const SmokeOptions& options) const;

  Host& m_host;
  LaunchRequest m_request;
  Facts m_facts;
  Environment m_environment;
  std::unique_ptr<Discovery> m_discovery;
  std::optional<View> m_view;
  SmokeAnswer m_smoke;
  std::optional<std::string> m_driver_failure; // set where the files show that it cannot load
};

} // namespace cuenv
