#include "plan/driver_variables.hpp"

#include "gpu/machine.hpp"
#include "gpu/ptx_jit.hpp"

namespace cuenv {
namespace {

constexpr const char* k_shell_script = "the shell script";

// What a shell script leaves in a variable for a job.
struct Setting {
  enum class Kind { untouched, known, unknown };

  bool operator==(const Setting&) const = default;

  Kind kind = Kind::untouched;
  std::optional<std::string> value; // if it is known
};

Setting setting_for(const JobScript::Job& job, const Environment& outside, const std::string& name)
{
  const Environment& inside = job.command.environment;
  const std::optional<std::string> value = inside.peek(name);
  // An inherited value may be another when a cached verdict is reused, so it is never compared.
  if (inside.inherits(name) || (!outside.inherits(name) && outside.peek(name) == value)) {
    return {};
  }
  const bool is_plain = !value || value->empty() || is_word(*value, ",-");
  return is_plain ? Setting{Setting::Kind::known, value} : Setting{Setting::Kind::unknown};
}

// The jobs whose variables are known, with the one that counts as the script's own at the end.
std::vector<const JobScript::Job*> jobs_of(const JobScript& script)
{
  std::vector<const JobScript::Job*> jobs;
  if (!script.lost_at.empty()) {
    return jobs;
  }
  if (script.last_program) {
    jobs.push_back(&*script.last_program);
  }
  for (const JobScript::Job& python : script.pythons) {
    jobs.push_back(&python);
  }
  return jobs;
}

Setting setting_of_last_job(const Target& target, const std::string& name)
{
  const std::vector<const JobScript::Job*> jobs = jobs_of(*target.script);
  if (!jobs.empty()) {
    return setting_for(*jobs.back(), target.environment, name);
  }
  return {contains(target.script->driver_variables, name) ? Setting::Kind::unknown
                                                          : Setting::Kind::untouched};
}

// A script may give each of its jobs another GPU, or none to a step that only draws the results.
Setting devices_of_every_job(const Target& target)
{
  const std::vector<const JobScript::Job*> jobs = jobs_of(*target.script);
  Setting last = setting_of_last_job(target, k_visible_devices);
  const bool is_shared = std::ranges::all_of(jobs, [&](const JobScript::Job* job) {
    return setting_for(*job, target.environment, k_visible_devices) == last;
  });
  const bool is_sure_to_count = std::ranges::any_of(jobs, [](const JobScript::Job* job) {
    return job->certainty != JobScript::Certainty::may_run;
  });
  if (is_shared && (is_sure_to_count || last.kind == Setting::Kind::untouched)) {
    return last;
  }
  return {Setting::Kind::unknown};
}

// Python may have started the driver before it sets the variable, so what it sets counts only where
// the job would otherwise have no GPU.
Setting devices_of_python(const Target& target)
{
  const Imports& imports = target.imports;
  if (imports.chooser_of_devices.empty()
      || !hides_every_device(target.environment.peek(k_visible_devices))) {
    return {};
  }
  return imports.chosen_devices.empty() ? Setting{Setting::Kind::unknown}
                                        : Setting{Setting::Kind::known, imports.chosen_devices};
}

void follow_devices(const Intent& intent, DriverVariables& variables)
{
  using Devices = DriverVariables::Devices;
  const auto note = [&](Devices devices, const std::string& script) {
    variables.devices = devices;
    variables.script = script;
  };
  const Target& target = intent.target;
  if (!target.imports.hider_of_devices.empty()) {
    note(Devices::hidden, target.imports.hider_of_devices);
  }
  // A scheduler or a container has the last word on the devices.
  if (!target.command || target.command->handoff.is_any()) {
    return;
  }
  const Setting setting = target.script ? devices_of_every_job(target) : devices_of_python(target);
  const std::string setter = target.script ? k_shell_script : target.imports.chooser_of_devices;
  if (hides_every_device(setting.value)) {
    note(Devices::hidden, setter);
  } else if (intent.machine) {
    return;
  } else if (setting.kind == Setting::Kind::known) {
    variables.changes[k_visible_devices] = setting.value;
    note(Devices::chosen, setter);
  } else if (setting.kind == Setting::Kind::unknown
             && hides_every_device(target.environment.peek(k_visible_devices))) {
    variables.changes[k_visible_devices] = std::nullopt;
    note(Devices::may_be_shown, setter);
  }
}

} // namespace

DriverVariables DriverVariables::of(const Intent& intent)
{
  DriverVariables variables;
  follow_devices(intent, variables);
  if (intent.target.script) {
    for (const std::string& name : PtxJit::variables()) {
      // A switch that may be off is no ground for a refusal.
      if (const Setting setting = setting_of_last_job(intent.target, name);
          setting.kind != Setting::Kind::untouched) {
        variables.changes[name] = setting.value;
      }
    }
  }
  return variables;
}

} // namespace cuenv
