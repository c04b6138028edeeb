#include "plan/strangers_code.hpp"

#include "gpu/ptx_jit.hpp"
#include "host/directories.hpp"
#include "profile/trust.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Strings harmless_variables()
{
  Strings names{k_visible_devices, "CUDA_DEVICE_ORDER"};
  append(names, PtxJit::variables());
  return names;
}

// Whether a path lies where a clone may have put it. A .venv is found from any folder below its
// own, and the home holds the user's own programs.
bool lies_in_project(Host& host, const Intent& intent, const std::string& path)
{
  const std::optional<Python>& python = intent.target.python;
  const Strings places{host.working_directory(), intent.project ? intent.project->directory : "",
                       python ? python->first_entry : ""};
  const std::string home = home_directory(host);
  return has(path, "/.venv/") || std::ranges::any_of(places, [&](const std::string& place) {
           return !place.empty()
                  && (home.empty() || !is_within(host.real_path(home), host.real_path(place)))
                  && (is_within(host.absolute_path(path), place)
                      || is_within(host.real_path(path), host.real_path(place)));
         });
}

bool is_chosen(Host& host, const Intent& intent, const std::string& program)
{
  const Environment& own = intent.inherited;
  Strings directories = words(own.text("PATH"), ":");
  append(directories, {own.text("VIRTUAL_ENV") + "/bin", own.text("CONDA_PREFIX") + "/bin"});
  for (const std::string& word : intent.target.command ? intent.target.command->words : Strings()) {
    if (has(word, "/")) {
      directories.push_back(dir_name(word));
    }
  }
  // Many environments share one Python, and a clone's bin may be a link to /usr/bin. What a Python
  // loads follows from the folder above that.
  const std::string own_directory = dir_name(host.absolute_path(program));
  return std::ranges::any_of(directories, [&](const std::string& directory) {
    return host.is_same_file(directory, own_directory)
           && host.is_same_file(dir_name(host.absolute_path(directory)), dir_name(own_directory));
  });
}

bool is_made_from_project(const Intent& intent)
{
  return intent.project && std::ranges::any_of(intent.project->files, [&](const ProjectFile& file) {
           return contains(intent.profile.files, file.path);
         });
}

// The first key by which a profile can have any file loaded; empty if it has none.
std::string key_that_loads_code(const Profile& profile)
{
  for (const auto& [name, value] : profile.env) {
    if (!contains(harmless_variables(), name)) {
      return "env";
    }
  }
  return !profile.library_path.empty() ? "library_path"
         : !profile.cuda_root.empty()  ? "cuda_root"
         : !profile.cudnn_root.empty() ? "cudnn_root"
                                       : "";
}

// Where the libraries of the programs that the user has chosen lie.
Strings chosen_places(Host& host, const Intent& intent)
{
  const Target& target = intent.target;
  Strings places{intent.inherited.text("VIRTUAL_ENV"), intent.inherited.text("CONDA_PREFIX")};
  if (may_run_python(host, intent)) {
    places.push_back(target.python->prefix);
  }
  std::erase(places, "");
  return places;
}

} // namespace

bool is_project_allowed(Host& host, const Intent& intent)
{
  return intent.project && is_allowed(host, *intent.project);
}

bool may_run_python(Host& host, const Intent& intent)
{
  const std::optional<Python>& python = intent.target.python;
  if (!python) {
    return false;
  }
  // One that lies elsewhere and that no project names was reached through a shim of the user's.
  const Profile& profile = intent.profile;
  const bool is_named_by_project =
      is_made_from_project(intent)
      && (!profile.python.empty() || key_that_loads_code(profile) == "env");
  const bool is_users_elsewhere = !lies_in_project(host, intent, python->executable)
                                  && !is_named_by_project && !intent.target.is_python_of_script;
  return is_chosen(host, intent, python->executable) || is_project_allowed(host, intent)
         || is_users_elsewhere;
}

std::string strangers_code_in(Host& host, const Plan& plan)
{
  const Intent& intent = plan.intent;
  if (is_project_allowed(host, intent)) {
    return {};
  }
  if (const std::string key = key_that_loads_code(intent.profile);
      !key.empty() && is_made_from_project(intent)) {
    return sformat("the profile's {}", key);
  }
  const Target& target = intent.target;
  const std::optional<Toolchain>& toolchain = plan.selection.toolchain;
  if (!toolchain) {
    return {};
  }
  const bool has_strangers_python =
      target.python ? !may_run_python(host, intent)
                    : is_made_from_project(intent) && !intent.profile.python.empty();
  const bool is_own_program =
      target.is(Command::Kind::native) && is_chosen(host, intent, target.command->executable);
  const Strings chosen = chosen_places(host, intent);
  for (const Installation* part : toolchain->parts()) {
    const bool is_borrowed =
        part->source == Source::unused_python
        || (part->source == Source::environment && (!is_own_program || has_strangers_python));
    if (is_borrowed && (has_strangers_python || lies_in_project(host, intent, part->root))
        && std::ranges::none_of(chosen, [&](const std::string& place) {
             return is_within(host.real_path(part->root), host.real_path(place));
           })) {
      return "the libraries in " + part->root;
    }
  }
  return {};
}

Environment users_own_environment(const Intent& intent, const Environment& wanted)
{
  Environment environment = intent.inherited;
  for (const std::string& name : harmless_variables()) {
    if (!wanted.inherits(name)) {
      environment.set(name, wanted.get(name));
    }
  }
  return environment;
}

} // namespace cuenv
