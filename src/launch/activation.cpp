#include "launch/activation.hpp"

#include "launch/launch.hpp"
#include "profile/trust.hpp"
#include "shell/diff.hpp"
#include "shell/hook.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/store.hpp"
#include "util/directories.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/record.hpp"

#include <utility>

namespace cuenv {
namespace {

using Mode = HookState::Mode;

// An environment to move to, and the one line that says why.
struct Move {
  HookState state;
  Environment environment = undo_changes({});
  std::string message;
};

std::string digest_of(const std::optional<Project>& project)
{
  RecordWriter files;
  for (const ProjectFile& file : project ? project->files : std::vector<ProjectFile>()) {
    files.text(file.path).text(file.content);
  }
  return digest(files.bytes());
}

// A shell may sit in a directory that has been removed.
std::string project_directory_here()
{
  try {
    return Project::find_directory();
  } catch (const Error&) {
    return {};
  }
}

// The environment's own copy of a library that the view would serve in another build.
std::string wheel_that_would_mix(const Launch& launch)
{
  const Toolchain* toolchain = launch.facts().toolchain();
  for (const Installation* own : toolchain ? launch.discovery().in(Source::environment)
                                           : std::vector<const Installation*>()) {
    for (const auto& [name, path] : own->libraries) {
      if (const std::string pinned = toolchain->library(name);
          own != toolchain->cuda && own != toolchain->cudnn && version_suffix(name)
          && !pinned.empty() && !is_same_build(pinned, path)) {
        return path;
      }
    }
  }
  return {};
}

void watch_selection(const Launch& launch, Strings& watched)
{
  const Facts& facts = launch.facts();
  append(watched, {store_directory(), config_home() + "/cuenv/profiles", facts.profile.cuda_root,
                   facts.profile.cudnn_root});
  append(watched, facts.profile.files);
  append(watched, facts.target.python ? facts.target.python->path : Strings());
  std::erase(watched, "");
}

void select(Move& next, const std::string& name, const std::optional<Project>& project)
{
  Launch launch(
      {.profile = name, .may_lack_python = true, .project = project, .finds_project = false});
  const Facts& facts = launch.facts();
  watch_selection(launch, next.state.watched);
  if (!facts.profile.python.empty()) {
    next.state.watched.push_back(python_prefix(facts.profile) + "/bin");
  }
  for (const Finding& finding : launch.verify_toolchain()) {
    if (finding.severity == Severity::error) {
      next.message = sformat("{} is not active: {}; {}", facts.profile.name,
                             before(finding.message, "\n"), finding.fix.text());
      return;
    }
  }
  if (const std::string wheel = wheel_that_would_mix(launch); !wheel.empty()) {
    next.message =
        sformat("{} is not active: its libraries would mix with {}; `cuenv check` tells more",
                facts.profile.name, wheel);
    return;
  }
  launch.prepare();
  next.environment = launch.environment();
  next.state.profile = facts.profile.name;
  next.message = facts.profile.name + " is active";
  if (const Toolchain* toolchain = facts.toolchain()) {
    next.message += sformat(" (CUDA {}{})", toolchain->cuda->version.text(),
                            toolchain->cudnn ? ", cuDNN " + toolchain->cudnn->version.text() : "");
  }
  if (const std::optional<View>& view = launch.view()) {
    next.state.watched.push_back(view->libraries);
  }
}

Move begin(Mode mode, const std::string& directory)
{
  Move next{.state = {.mode = mode, .directory = directory}};
  if (!directory.empty()) {
    for (const char* name :
         {k_project_file, k_local_file, k_lock_file, ".venv/bin", ".python-version"}) {
      next.state.watched.push_back(path_join(directory, name));
    }
    next.state.watched.push_back(trust_record_path(directory));
  }
  // The stamps are taken before the files are read, so that no edit can fall between the two.
  next.state.fingerprint_in({});
  return next;
}

// A virtual environment's `deactivate` restores the PATH that it found, our entries and all.
void handle_leftovers(Move& next, const HookState& old)
{
  Strings& leftovers = next.state.leftovers = old.leftovers;
  Strings path = split(next.environment.text("PATH"), ":");
  const Environment now;
  if (!now.text("VIRTUAL_ENV").empty()) {
    for (const std::string& entry : added_to_path(now)) {
      append_unique(leftovers, entry);
    }
    return;
  }
  if (!next.state.profile.empty()) {
    leftovers.clear(); // they are on record as the active profile's own
    return;
  }
  for (const std::string& entry : std::exchange(leftovers, {})) {
    if (std::erase(path, entry) > 0) {
      next.environment.set("PATH", join(path, ":"));
    }
  }
}

ShellUpdate finish(Move next, const std::optional<HookState>& old)
{
  ShellUpdate update;
  HookState& state = next.state;
  const bool is_same_place = old && old->directory == state.directory;
  if (old && !old->profile.empty()
      && (next.message.empty() || (!is_same_place && state.profile.empty()))) {
    update.messages.push_back(old->profile + " is no longer active");
  }
  if (old) {
    handle_leftovers(next, *old);
  }
  // Selecting again is no reason to take back what the user has set since.
  if (is_same_place && !state.profile.empty() && old->profile == state.profile) {
    next.environment.apply(overridden_in({}));
  }
  state.said = digest(next.message);
  if (!next.message.empty() && (!is_same_place || old->said != state.said)) {
    update.messages.push_back(next.message);
  }
  if (!state.directory.empty() || state.mode == Mode::by_hand || !state.leftovers.empty()) {
    state.fingerprint = state.fingerprint_in(next.environment);
    next.environment.set(k_hook_variable, state.text());
  }
  update.changes = pending_changes(next.environment);
  return update;
}

std::optional<HookState> current_state()
{
  return HookState::parse(Environment().text(k_hook_variable));
}

} // namespace

ShellUpdate update_at_prompt()
{
  const Environment now;
  const std::optional<HookState> old = current_state();
  // What `cuenv run` or `cuenv env` set up was chosen on purpose.
  if (!now.get(k_hook_variable) && now.get(k_state_variable)) {
    return {};
  }
  const bool is_by_hand = old && old->mode == Mode::by_hand;
  const std::string directory = is_by_hand ? old->directory : project_directory_here();
  if (old ? old->directory == directory && old->fingerprint == old->fingerprint_in(now)
          : directory.empty() && !now.get(k_hook_variable)) {
    return {};
  }

  const bool is_paused = old && old->mode == Mode::paused && old->directory == directory;
  Move next = begin(is_paused || is_by_hand ? old->mode : Mode::follows_directory, directory);
  try {
    const std::optional<Project> project = is_paused ? std::nullopt : Project::at(directory);
    if (is_by_hand && digest_of(project) == old->approved) {
      next.state.approved = old->approved;
      next.state.requested = old->requested;
      select(next, old->requested, project);
    } else if (is_by_hand) {
      next.state.mode = Mode::follows_directory;
      next.message =
          sformat("{} is no longer active: its project's files have changed", old->requested);
    } else if (project && !is_allowed(*project)) {
      next.message = sformat("{} is not allowed as it is; read it, then run `cuenv allow`",
                             path_join(directory, k_project_file));
    } else if (project) {
      select(next, "", project);
    }
  } catch (const Error& error) {
    next.message = sformat("{}; {}", before(error.what(), "\n"), error.fix());
  }
  return finish(std::move(next), old);
}

ShellUpdate activate(const std::string& profile)
{
  Move next = begin(Mode::by_hand, Project::find_directory());
  const std::optional<Project> project = Project::at(next.state.directory);
  next.state.approved = digest_of(project);
  select(next, profile, project);
  if (next.state.profile.empty()) {
    return {.messages = {next.message}, .ok = false};
  }
  next.state.requested = next.state.profile;
  return finish(std::move(next), std::nullopt);
}

ShellUpdate deactivate()
{
  const std::optional<HookState> active = HookState{.profile = Environment().text("CUENV_PROFILE")};
  return finish(begin(Mode::paused, project_directory_here()), active);
}

} // namespace cuenv
