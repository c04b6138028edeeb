#include "plan/intent.hpp"

#include "catalog/libraries.hpp"
#include "gpu/this_machine.hpp"
#include "profile/known_profiles.hpp"
#include "profile/trust.hpp"
#include "shell/diff.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Profile read_profile(Host& host, const LaunchRequest& request, const Environment& inherited)
{
  // Nothing of an image is run, so its files need no trust.
  if (request.project && host.files().is_this_machines()) {
    refuse_strangers(host, *request.project);
  }
  Profile profile = KnownProfiles(host, request.project).resolve(request.profile, inherited);
  profile.gpu = request.gpu.value_or(profile.gpu);
  profile.isolation = request.isolation.value_or(profile.isolation);
  return profile;
}

// `cuenv lock` goes through every profile, and parses the file once for them all.
struct ParsedLock {
  std::optional<ProjectFile> file;
  Lock lock;
};

LockedProfile read_lock(Host& host, const Project& project, const Profile& profile)
{
  const ProjectFile* file = project.file(k_lock_file);
  if (!file) {
    return {};
  }
  ParsedLock& parsed = host.memo<ParsedLock>();
  if (parsed.file != *file) {
    parsed = {*file, Lock::parse(file->content, file->path)};
  }
  const LockEntry* entry = parsed.lock.find(profile.name);
  return {.path = file->path,
          .entry = entry ? std::optional(*entry) : std::nullopt,
          .is_expected = contains(profile.files, path_join(project.directory, k_project_file))};
}

// A package manager may be what creates the profile's environment, but pip would install into
// another one.
bool may_create_environment(const Target& target)
{
  return target.command && target.command->package_work == PackageWork::other;
}

Target target_of_tool(Host& host, const Strings& words, const Environment& environment)
{
  if (!launcher_named(words[0])) {
    return {.command = Command(), .environment = environment.as_base()};
  }
  return target_of(
      host, Command::behind_tool(host, words, environment.as_base(), host.working_directory()),
      words.size());
}

// The profile under which a cuenv within the command starts the job, unless that is the intent's.
std::optional<std::string> profile_of_inner_cuenv(Host& host, const LaunchRequest& request,
                                                  const Intent& intent)
{
  const std::optional<Command>& command = intent.target.command;
  if (!command || !command->handoff.is_checked_there) {
    return std::nullopt;
  }
  const std::string& named = command->handoff.profile;
  const std::string name =
      named.empty() ? KnownProfiles(host, request.project).default_name() : named;
  return name == intent.profile.name ? std::nullopt : std::optional(name);
}

Target out_of_sight(const Target& target, const std::string& profile)
{
  Command command = *target.command;
  command.kind = Command::Kind::opaque;
  command.executable.clear();
  command.unverified = {sformat("the job runs under another profile, \"{}\"", profile)};
  return {.command = std::move(command), .environment = target.environment};
}

std::optional<OtherMachine> other_machine_for(Host& host, const LaunchRequest& request,
                                              const Target& target)
{
  if (request.machines.empty()) {
    const bool is_elsewhere =
        !host.files().is_this_machines() || (target.command && target.command->handoff.is_to_nodes);
    return is_elsewhere ? std::optional(OtherMachine()) : std::nullopt;
  }
  OtherMachine first = request.machines[0];
  first.machine = *with_peers(request.machines);
  return first;
}

} // namespace

Intent resolve(Host& host, const LaunchRequest& request)
{
  Intent intent{.is_ambient = request.is_ambient,
                .inherited = host.environment(),
                .source = request.source,
                .machine_arguments = request.machine_arguments,
                .launch_options = request.launch_options,
                .assumptions = request.assumptions};
  if (!request.is_ambient) {
    intent.project = request.project;
    intent.inherited = undo_changes(host.environment());
    intent.profile = read_profile(host, request, intent.inherited);
    if (request.project && !request.ignores_lock) {
      intent.lock = read_lock(host, *request.project, intent.profile);
    }
  }
  const Profile& profile = intent.profile;
  intent.environment = intent.inherited.as_base();
  intent.environment.apply(profile.env);
  prepend_python(host, intent.environment, profile);

  if (request.command.empty()) {
    intent.target = python_environment(host, project_python(host, intent), intent.environment);
  } else if (contains(tool_names(), request.command[0])) {
    intent.tool_command = request.command;
    intent.target = target_of_tool(host, request.command, intent.environment);
  } else {
    intent.target = find_target(host, request.command, intent.environment, request.libraries);
  }

  if (const std::optional<std::string> other = profile_of_inner_cuenv(host, request, intent)) {
    if (request.takes_inner_profile && request.profile.empty() && !request.is_ambient
        && contains(KnownProfiles(host, request.project).names(), *other)) {
      LaunchRequest under_other = request;
      under_other.profile = *other;
      return resolve(host, under_other);
    }
    intent.target = out_of_sight(intent.target, *other);
  }

  intent.machine = other_machine_for(host, request, intent.target);
  if (!intent.tool_command.empty() && !launcher_named(request.command[0])) {
    intent.build =
        build_of(host, {.program = request.command[0],
                        .arguments = {request.command.begin() + 1, request.command.end()}});
  } else if (intent.target.command) {
    intent.build = build_of(host, *intent.target.command);
  }

  intent.lacks_python = !profile.python.empty() && project_python(host, intent).empty();
  if (intent.lacks_python && !request.may_lack_python && !may_create_environment(intent.target)) {
    throw bad_input(
        describe_missing_python(profile),
        sformat("run `python3 -m venv {}`; or correct the path", shell_word(profile.python)));
  }
  return intent;
}

Machine machine_for(Host& host, const Intent& intent, const Environment& environment)
{
  if (intent.machine) {
    return as_found_by_job(host, *intent.machine, environment);
  }
  Machine machine = read_machine(host);
  machine.driver = look_for_driver(host, environment);
  return machine;
}

std::string project_python(Host& host, const Intent& intent)
{
  return default_python(host, intent.profile, intent.project ? intent.project->directory : "",
                        intent.environment);
}

void prepend_python(Host& host, Environment& environment, const Profile& profile)
{
  if (!profile.python.empty()) {
    environment.prepend_to_path(python_prefix(host, profile) + "/bin");
  }
}

std::string describe_missing_python(const Profile& profile)
{
  return sformat("{}: python names {}, which has no bin/python", profile.file, profile.python);
}

} // namespace cuenv
