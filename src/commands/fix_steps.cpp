#include "commands/fix_steps.hpp"

#include "commands/install.hpp"
#include "commands/lock.hpp"
#include "commands/noexecstack.hpp"
#include "fix/undo/step_changes.hpp"
#include "fix/undo/turn.hpp"
#include "install/driver.hpp"
#include "profile/trust.hpp"
#include "toolchain/store.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

class Worker {
public:
  Worker(Host& host, const Verdict& verdict, const PreviewedPlan& plan,
         const LaunchRequest& request, const FixOptions& options, Recorder& recorder)
      : m_host(host),
        m_verdict(verdict),
        m_plan(plan),
        m_request(request),
        m_options(options),
        m_recorder(recorder)
  {
  }

  Inventory apply()
  {
    if (m_plan.profile_edit) {
      edit_profile(*m_plan.profile_edit);
    }
    for (const Action& action : m_plan.actions) {
      std::visit([this](const auto& each) { take(each); }, action);
    }
    return m_unannounced;
  }

private:
  // The user has seen this edit, so an allowed project stays so. What is allowed is the text that
  // cuenv wrote, and never what may be on the disk by now.
  void edit_profile(const ProfileEdit& edit)
  {
    m_options.report("editing " + edit.path);
    m_recorder.change_file(edit.path, edit.after);
    std::optional<Project> project = m_verdict.plan.intent.project;
    if (!project || !is_allowed(m_host, *project)) {
      return;
    }
    for (ProjectFile& file : project->files) {
      file.content = file.path == edit.path ? edit.after : file.content;
    }
    m_recorder.change_files({trust_record_path(m_host, project->directory)}, /*by_cuenv=*/true,
                            [&] { allow(m_host, *project); });
  }

  void take(const SetProfileKey& /*already in the file*/) {}
  void take(const ByHand& /*never in a plan*/) {}

  void take(const ChangePackages& change)
  {
    StepScope scope{.is_exact = m_plan.is_exact};
    for (const Difference& each : m_plan.differences) {
      scope.packages.insert(each.name);
    }
    for (const auto& [name, source] : m_plan.own_builds) {
      scope.own_builds.insert(name);
    }
    Environment environment = environment_for(m_host, change, m_verdict.plan.intent.inherited);
    const std::string prefix = m_host.real_path(change.tool.prefix);
    const Inventory own_builds = own_builds_of(m_host, prefix);
    change_environment(prefix, scope, [&](const Snapshot& saved) {
      if (saved.has_parts_on_other_disks()) {
        environment.set("UV_LINK_MODE", "copy"); // it fails where only some files can be linked
      }
      m_recorder.change_files(change.manager.files(), /*by_cuenv=*/false, [&] {
        for (const PackageCommand& command : change.commands()) {
          run(command.argv, environment);
        }
      });
      note_unannounced(own_builds, saved);
    });
  }

  void note_unannounced(const Inventory& own_builds, const Snapshot& saved)
  {
    if (own_builds.empty()) {
      return;
    }
    Inventory now = own_builds_of(m_host, saved.prefix());
    const PackageNames damaged = StepChanges(m_host, saved).damaged_packages();
    for (const auto& [name, source] : own_builds) {
      if ((now[name] != source || damaged.contains(name)) && !m_plan.own_builds.contains(name)) {
        m_unannounced[name] = source;
      }
    }
  }

  void take(const RunCommand& command) { run(command.argv, m_verdict.plan.intent.inherited); }

  void take(const ClearExecutableStack& stack)
  {
    const std::string prefix =
        m_host.real_path(environment_holding(m_verdict.evidence, m_host, stack.library));
    const StepScope scope{.rewritten = stack.library.substr(prefix.size() + 1)};
    change_environment(prefix, scope, [&](const Snapshot& /*saved*/) {
      m_options.report("clearing the executable stack of " + stack.library);
      clear_executable_stack(m_host, stack.library);
    });
  }

  void take(const InstallToolchain& /*for the request's own command*/)
  {
    const Descriptor turn = lock_store(m_host, IfTaken::wait);
    Host now = m_host.anew();
    const Strings earlier = stored_toolchains(now);
    const auto on_installed = [&](const std::string& root, Wanted /*what it is*/) {
      // One that takes the place of a damaged one stays.
      if (!contains(earlier, base_name(root))) {
        m_recorder.after_adding_toolchain(base_name(root));
      }
    };
    install_all_that_is_wanted(
        now, reread(now, m_request),
        {.is_confirmed = true, .report = m_options.report, .on_installed = on_installed});
  }

  void take(const UpdateLock& update)
  {
    const std::string& path = m_verdict.evidence.lock.path;
    m_options.report("locking " + update.profile);
    Host host = m_host.anew();
    Strings files{path, trust_record_path(host, dir_name(path))};
    std::erase(files, "");
    m_recorder.change_files(files, /*by_cuenv=*/true, [&] {
      lock_project(
          host, {.profile = update.profile, .selects_afresh = true, .directory = dir_name(path)});
    });
  }

  void change_environment(const std::string& prefix, const StepScope& scope,
                          const Recorder::StepOnSnapshot& step)
  {
    std::optional<Turn> turn;
    if (prefix != m_recorder.record().subject) {
      turn.emplace(prefix, [&] { m_options.report("waiting for another fix"); });
    }
    m_options.report(sformat("saving the environment's files in {}", snapshot_directory(prefix)));
    m_options.on_quiet_work("saving the environment's files");
    m_recorder.change_environment(prefix, scope, step);
  }

  void run(const Strings& argv, const Environment& environment)
  {
    m_options.report(sformat("running `{}`", shell_words(argv)));
    if (const Exit exit = run_installer(m_host, argv, environment); !exit.ok()) {
      throw failure(sformat("`{}` {}", shell_words(argv), exit.describe()),
                    "its own message is above; once that is put right, run `cuenv fix` again");
    }
  }

  Host& m_host;
  const Verdict& m_verdict;
  const PreviewedPlan& m_plan;
  const LaunchRequest& m_request;
  const FixOptions& m_options;
  Recorder& m_recorder;
  Inventory m_unannounced;
};

} // namespace

Inventory apply_plan(Host& host, const Verdict& verdict, const PreviewedPlan& plan,
                     const LaunchRequest& request, const FixOptions& options, Recorder& recorder)
{
  return Worker(host, verdict, plan, request, options, recorder).apply();
}

LaunchRequest reread(Host& host, LaunchRequest request)
{
  request.project =
      request.project ? Project::at(host, request.project->directory) : Project::find(host);
  return request;
}

} // namespace cuenv
