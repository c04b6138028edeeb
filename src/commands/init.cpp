#include "commands/init.hpp"

#include "catalog/gpus.hpp"
#include "commands/check.hpp"
#include "commands/install.hpp"
#include "fix/build_choice.hpp"
#include "job/target.hpp"
#include "profile/known_profiles.hpp"
#include "shell/diff.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/unicode.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

constexpr const char* k_usual_environments[] = {".venv", "venv", "env", ".conda",
                                                ".pixi/envs/default"};

// The project's own environment goes before one that merely happens to be active.
std::string python_for_new_project(Host& host, const Environment& environment)
{
  std::string usual = default_python(host, {}, host.working_directory(), environment);
  if (is_within(usual, host.working_directory())) {
    return usual;
  }
  const bool is_active = !environment.text("VIRTUAL_ENV").empty()
                         || (!environment.text("CONDA_PREFIX").empty()
                             && environment.text("CONDA_DEFAULT_ENV") != "base");
  for (const char* name : k_usual_environments) {
    if (std::string python = interpreter_in(host, path_join(host.working_directory(), name));
        !python.empty() && !is_active) {
      return python;
    }
  }
  return usual;
}

std::string keys_pinning(const Version& cuda, const Version& cudnn, const Machine& machine)
{
  const bool has_one_soname = cuda[0] >= 11;
  std::string text = sformat("cuda = \"{}\"\n", cuda.first(has_one_soname ? 1 : 2).text());
  if (has_one_soname && cuda.size() >= 2) {
    text += sformat("cuda_prefer = \"{}\"\n", cuda.first(2).text());
  }
  if (cudnn) {
    const std::string range = cudnn_range(machine, cudnn);
    text += sformat("cudnn = \"{}\"{}\n", range,
                    range == cudnn_range({}, cudnn) ? "" : " # later ones do not run on the GPU");
  }
  return text;
}

// The build that `cuenv fix` would move to; nothing if the installed one runs here, or if none
// does.
std::optional<PackageBuild> build_to_move_to(Host& host, const Python& python,
                                             const Framework& framework, const Machine& machine)
{
  if (machine.driver.failure) {
    return std::nullopt;
  }
  Diagnosis diagnosis = diagnose(host, {.command = {python.executable}, .is_ambient = true});
  diagnosis.evidence.machine = machine;
  const FixContext context =
      FixContext::whole(host, diagnosis.plan.intent, diagnosis.plan.selection, diagnosis.evidence);
  if (runs_on(build_as_installed(context, framework), machine)) {
    return std::nullopt;
  }
  std::optional<PackageBuild> build =
      choose_build(context, {.framework = framework.name, .wants_another = true});
  if (!build && !machine.name.empty()) {
    throw failure(
        sformat("no known build of {} for this Python runs on {}", framework.title,
                join(machine.names(), " and ")),
        machine.names().size() == 1
            ? "try another Python, or use a machine with another GPU or driver"
            : "give the older and the newer machines an environment each, or try another Python");
  }
  return build;
}

// The keys that pin what the build can really load, on this machine.
std::string pin_for(Host& host, const Target& target, const Framework& framework,
                    const KnownProfiles& profiles, NewProject& project)
{
  const Environment& environment = target.environment;
  const Machine machine =
      project.machine ? *project.machine : see_machine(host, environment, Profile().smoke_timeout);
  std::string text =
      sformat("# {} is built for {}.\n", framework.describe(), framework.built_for());
  if (const auto build = build_to_move_to(host, *target.python, framework, machine)) {
    project.needs_fix = true;
    return text
           + sformat("# That does not run on {}, so the pin is for {} {}, which does.\n",
                     project.machine ? "every machine that was named" : "this machine",
                     build->name(), build->full_version())
           + keys_pinning(build->cudas[0], build->variant.empty() ? build->cudnn : Version(),
                          machine);
  }
  const Version release = framework.release();
  const std::string known = sformat("tf{}{}", release[0], release[1]);
  if (framework.name == "tensorflow" && contains(profiles.names(), known)) {
    if (const Profile base = profiles.resolve(known, environment);
        base.cuda && base.cuda->admits_some(framework.cuda.first(2))) {
      text += sformat("extends = \"{}\" # its known limits on other packages\n", known);
    }
  }
  return text + keys_pinning(framework.cuda, framework.cudnn, machine);
}

// Environments and hidden folders hold other people's sources.
bool has_cuda_sources(Host& host)
{
  constexpr size_t k_most_directories = 5000;
  constexpr size_t k_most_entries = 2000; // a larger folder holds data
  Strings directories{host.working_directory()};
  for (size_t next = 0; next < std::min(directories.size(), k_most_directories); ++next) {
    const std::string directory = directories[next];
    const Strings names = host.list_directory(directory);
    if (next > 0
        && (names.size() > k_most_entries || contains(names, "pyvenv.cfg")
            || contains(names, "conda-meta"))) {
      continue;
    }
    for (const std::string& name : names) {
      if (name.ends_with(".cu")) {
        return true;
      }
      if (const std::string path = path_join(directory, name);
          !name.starts_with('.') && !is_one_of(name, {"site-packages", "node_modules"})
          && host.journal().entry(path).is_directory()) {
        directories.push_back(path);
      }
    }
  }
  return false;
}

// The environment's path from the project, be it through a link. Empty for one outside, whose path
// would be wrong on a colleague's machine.
std::string name_in_project(Host& host, const Python& python)
{
  const std::string& project = host.working_directory();
  Strings candidates{dir_name(dir_name(python.executable)), python.prefix};
  for (const char* name : k_usual_environments) {
    candidates.push_back(path_join(project, name));
  }
  for (const std::string& prefix : candidates) {
    if (project != "/" && prefix != project && is_within(prefix, project)
        && host.is_same_file(prefix, python.prefix)) {
      return prefix.substr(project.size() + 1);
    }
  }
  return {};
}

// What is left to do is told by the file as it was written.
void find_next_steps(const Host& world, const std::vector<OtherMachine>& machines,
                     NewProject& project)
{
  Host host = world.anew();
  const Choice choice = choose_toolchain(host, {.project = Project::find(host),
                                                .ignores_lock = true,
                                                .may_lack_python = true,
                                                .machines = machines});
  project.has_pin = choice.selection.toolchain || choice.selection.shortfall;
  project.needs_install = project.has_pin && what_is_wanted(host, choice) != Wanted::nothing;
}

std::string keys_for(Host& host, const Target& target, const std::string& base,
                     const KnownProfiles& profiles, NewProject& project)
{
  std::string text = base.empty() ? "" : sformat("extends = {}\n", toml_string(base));
  const Framework* leader = nullptr;
  Strings names;
  for (const Framework& framework : target.frameworks) {
    if (!framework.is_gpu_build || !framework.cuda) {
      text += sformat("# {} is built for {}.\n", framework.describe(), framework.built_for());
    } else if (!leader || leader->cuda[0] == framework.cuda[0]) {
      leader = leader ? leader : &framework;
      names.push_back(toml_string(framework.name));
    } else {
      text += sformat("# {} is built for {}, and needs a profile of its own.\n",
                      framework.describe(), framework.built_for());
    }
  }
  if (base.empty()) {
    text += leader ? pin_for(host, target, *leader, profiles, project)
                         + sformat("frameworks = [{}]\n", join(names, ", "))
                   : "# Without a pin, cuenv follows what each command was built for.\n# cuda = "
                     "\"12.4\"\n# cudnn = \"9\"\n";
  }
  if (has_cuda_sources(host)) {
    text += "compiler = true # the project has .cu files\n";
  }
  if (const std::string name = target.python ? name_in_project(host, *target.python) : "";
      !name.empty() && !has(name, ":") && as_valid_utf8(name) == name) {
    text += sformat("python = {} # its bin/ leads PATH\n", toml_string(name));
  }
  return text + "# gpu = \"optional\" # to run on machines with no GPU too\n";
}

std::string sections_for(const std::vector<OtherMachine>& machines)
{
  std::string text;
  Strings names{"all"};
  for (const OtherMachine& other : machines) {
    const Machine& machine = other.machine;
    std::string keys;
    if (!machine.devices.empty() && family_of(machine.devices[0].capability)) {
      // A report may name a card that the catalog does not know.
      const Device& device = machine.devices[0];
      keys += sformat("gpu = {}\n",
                      toml_string(other.probe_results.empty() && machine.driver.path.empty()
                                      ? device.name
                                      : dotted(device.capability)));
    }
    for (const auto& [key, version] :
         {std::pair("driver", machine.driver_version()), {"glibc", machine.glibc}}) {
      keys += version ? sformat("{} = \"{}\"\n", key, version.text()) : "";
    }
    const std::string name = join(words(lowercase(machine.name), " @."), "-");
    if (!keys.empty() && !name.empty() && !contains(names, name)) {
      names.push_back(name);
      text += sformat("\n[machines.{}]\n{}", toml_key(name), keys);
    }
  }
  return text;
}

} // namespace

NewProject create_project(Host& host, const std::string& profile,
                          const std::vector<OtherMachine>& machines)
{
  const std::string path = path_join(host.working_directory(), k_project_file);
  if (host.journal().entry(path).exists()) {
    throw bad_input(path + " already exists", "edit it, or remove it to start again");
  }
  const Environment environment = undo_changes(host.environment());
  const KnownProfiles profiles(host, std::nullopt);
  const bool is_known = contains(profiles.names(), profile);
  if (!is_known && !profile.empty()
      && (!is_profile_name(profile) || !did_you_mean(profile, profiles.names()).empty())) {
    profiles.resolve(profile, environment); // throws, with the suggestion
  }
  if (as_valid_utf8(profile) != profile) {
    throw bad_input("a profile's name has to be UTF-8", "choose another name");
  }
  const std::string name = is_known || profile.empty() ? "main" : profile;
  const Target target =
      python_environment(host, python_for_new_project(host, environment), environment);
  NewProject project{.path = path, .machine = with_peers(machines)};
  project.content =
      sformat("# The CUDA that this project runs on. Commit this file and cuenv.lock.\n"
              "# Keys for one machine go in cuenv.local.toml.\nversion = 1\ndefault = "
              "{}\n\n[profiles.{}]\n{}",
              toml_string(name), toml_key(name),
              keys_for(host, target, is_known ? profile : "", profiles, project))
      + sections_for(machines);
  write_file(path, project.content, {.replace = false});
  try {
    find_next_steps(host, machines, project);
  } catch (const Error&) {
    project.needs_install = true; // which will name the fault, as in a cuenv.local.toml
  }
  return project;
}

} // namespace cuenv
