#include "commands/hook.hpp"

#include "catalog/libraries.hpp"
#include "commands/check.hpp"
#include "elf/elf_file.hpp"
#include "host/directories.hpp"
#include "profile/trust.hpp"
#include "shell/diff.hpp"
#include "shell/hook.hpp"
#include "toolchain/store.hpp"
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
  Environment environment;
  std::string message;
};

std::string digest_of(const std::optional<Project>& project)
{
  RecordWriter files;
  if (project) {
    for (const ProjectFile& file : project->files) {
      files.text(file.path).text(file.content);
    }
  }
  return digest(files.bytes());
}

// A shell may sit in a directory that has been removed.
std::string project_directory_here(Host& host)
{
  try {
    return Project::find_directory(host);
  } catch (const Error&) {
    return {};
  }
}

// The environment's own copy of a library that the view would serve in another build.
std::string wheel_that_would_mix(Host& host, const Selection& selection)
{
  const std::optional<Toolchain>& toolchain = selection.toolchain;
  if (!toolchain) {
    return {};
  }
  Discovery discovery(host, selection.places);
  for (const Installation* own : discovery.in(Source::environment)) {
    if (toolchain->has_part(*own)) {
      continue;
    }
    for (const auto& [name, path] : own->libraries) {
      if (const std::string pinned = toolchain->library(host, name);
          version_suffix(name) && !pinned.empty() && !is_same_build(host, pinned, path)) {
        return path;
      }
    }
  }
  return {};
}

void watch_selection(Host& host, const Intent& intent, Strings& watched)
{
  const Profile& profile = intent.profile;
  append(watched, store_directories(host));
  append(watched, {config_home(host) + "/cuenv/profiles", config_home(host) + "/cuenv/packages",
                   profile.cuda_root, profile.cudnn_root});
  append(watched, profile.files);
  if (intent.target.python) {
    append(watched, intent.target.python->path);
  }
  if (!profile.python.empty()) {
    watched.push_back(python_prefix(host, profile) + "/bin");
  }
  std::erase(watched, "");
}

// Whatever the choice rested on, also where it failed: the directories of the toolkits that were
// looked at, and variables such as those in the profile's paths.
void watch_what_was_seen(Host& host, HookState& state)
{
  for (const std::string& directory : host.journal().listed_directories()) {
    if (directory != state.directory && directory.starts_with('/')) {
      append_unique(state.watched, directory);
    }
  }
  std::string profiles;
  for (const char* name : {k_project_file, k_local_file}) {
    profiles += host.read_file(path_join(state.directory, name)).value_or("");
  }
  for (const std::string& name : host.journal().asked_variables()) {
    // While a profile is active, what the user puts in front of a search path stays there.
    const bool matters = separator_of(name).empty() || state.profile.empty()
                         || has(profiles, sformat("${{{}}}", name));
    if (matters && name != k_hook_variable && name != k_state_variable) {
      state.watched_variables.push_back(name);
    }
  }
}

void move_to_profile(Host& host, Move& next, const std::string& name,
                     const std::optional<Project>& project)
{
  const Choice choice =
      choose_toolchain(host, {.profile = name, .project = project, .may_lack_python = true});
  const Evidence& evidence = choice.evidence;
  watch_selection(host, choice.intent, next.state.watched);
  if (const Finding* error = find_by(choice.findings, &Finding::severity, Severity::error)) {
    next.message = sformat("{} is not active: {}; {}", evidence.profile.name,
                           before(error->message, "\n"), error->fix.text());
    return;
  }
  if (const std::string wheel = wheel_that_would_mix(host, choice.selection); !wheel.empty()) {
    next.message =
        sformat("{} is not active: its libraries would mix with {}; `cuenv check` tells more",
                evidence.profile.name, wheel);
    return;
  }
  const Plan plan = prepare(host, choice.intent, choice.selection);
  next.environment = plan.environment;
  next.state.profile = evidence.profile.name;
  next.message = evidence.profile.name + " is active";
  if (const Toolchain* toolchain = evidence.toolchain()) {
    next.message += sformat(" (CUDA {}{})", toolchain->cuda.version.text(),
                            toolchain->cudnn ? ", cuDNN " + toolchain->cudnn->version.text() : "");
  }
  if (const std::optional<View>& view = plan.view) {
    next.state.watched.push_back(view->libraries);
    next.state.watched.push_back(view->programs.empty() ? view->cuda_home : view->programs);
  }
}

Move begin(Host& host, Mode mode, const std::string& directory)
{
  Move next{.state = {.mode = mode, .directory = directory},
            .environment = undo_changes(host.environment())};
  if (!directory.empty()) {
    for (const char* name :
         {k_project_file, k_local_file, k_lock_file, ".venv/bin", ".python-version"}) {
      next.state.watched.push_back(path_join(directory, name));
    }
    next.state.watched.push_back(trust_record_path(host, directory));
  }
  // The stamps are taken before the files are read, so that no edit can fall between the two.
  next.state.fingerprint_in(host, host.environment());
  return next;
}

// A virtual environment's `deactivate` restores the PATH that it found, our entries and all.
void handle_leftovers(Host& host, Move& next, const HookState& old)
{
  Strings& leftovers = next.state.leftovers = old.leftovers;
  Strings path = split(next.environment.text("PATH"), ":");
  const Environment now = host.environment();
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

ShellUpdate finish(Host& host, Move next, const std::optional<HookState>& old)
{
  ShellUpdate update;
  HookState& state = next.state;
  const bool is_same_place = old && old->directory == state.directory;
  if (old && !old->profile.empty()
      && (next.message.empty() || (!is_same_place && state.profile.empty()))) {
    update.messages.push_back(old->profile + " is no longer active");
  }
  if (old) {
    handle_leftovers(host, next, *old);
  }
  // Selecting again is no reason to take back what the user has set since.
  if (is_same_place && !state.profile.empty() && old->profile == state.profile) {
    next.environment.apply(overridden_in(host.environment()));
  }
  state.said = digest(next.message);
  if (!next.message.empty() && (!is_same_place || old->said != state.said)) {
    update.messages.push_back(next.message);
  }
  if (!state.directory.empty() || state.mode == Mode::by_hand || !state.leftovers.empty()) {
    state.fingerprint = state.fingerprint_in(host, next.environment);
    next.environment.set(k_hook_variable, state.text());
  }
  update.changes = pending_changes(host, next.environment);
  return update;
}

} // namespace

ShellUpdate update_at_prompt(Host& host)
{
  const Environment now = host.environment();
  const std::optional<HookState> old = HookState::parse(now.text(k_hook_variable));
  // What `cuenv run` or `cuenv env` set up was chosen on purpose.
  if (!now.get(k_hook_variable) && now.get(k_state_variable)) {
    return {};
  }
  const bool is_by_hand = old && old->mode == Mode::by_hand;
  const std::string directory = is_by_hand ? old->directory : project_directory_here(host);
  if (old ? old->directory == directory && old->fingerprint == old->fingerprint_in(host, now)
          : directory.empty() && !now.get(k_hook_variable)) {
    return {};
  }

  const bool is_paused = old && old->mode == Mode::paused && old->directory == directory;
  Move next = begin(host, is_paused || is_by_hand ? old->mode : Mode::follows_directory, directory);
  try {
    const std::optional<Project> project = is_paused ? std::nullopt : Project::at(host, directory);
    if (is_by_hand && digest_of(project) == old->approved) {
      next.state.approved = old->approved;
      next.state.requested = old->requested;
      move_to_profile(host, next, old->requested, project);
    } else if (is_by_hand) {
      next.state.mode = Mode::follows_directory;
      next.message =
          sformat("{} is no longer active: its project's files have changed", old->requested);
    } else if (project && !is_allowed(host, *project)) {
      next.message = sformat("{} is not allowed as it is; read it, then run `cuenv allow`",
                             path_join(directory, k_project_file));
    } else if (project) {
      move_to_profile(host, next, "", project);
    }
  } catch (const Error& error) {
    next.message = sformat("{}; {}", before(error.what(), "\n"), error.fix());
  }
  watch_what_was_seen(host, next.state);
  return finish(host, std::move(next), old);
}

ShellUpdate activate(Host& host, const std::string& profile)
{
  Move next = begin(host, Mode::by_hand, Project::find_directory(host));
  const std::optional<Project> project = Project::at(host, next.state.directory);
  next.state.approved = digest_of(project);
  move_to_profile(host, next, profile, project);
  if (next.state.profile.empty()) {
    return {.messages = {next.message}, .ok = false};
  }
  next.state.requested = next.state.profile;
  watch_what_was_seen(host, next.state);
  return finish(host, std::move(next), std::nullopt);
}

ShellUpdate deactivate(Host& host)
{
  const HookState active{.profile = host.environment().text("CUENV_PROFILE")};
  return finish(host, begin(host, Mode::paused, project_directory_here(host)), active);
}

} // namespace cuenv
