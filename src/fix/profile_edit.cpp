#include "fix/profile_edit.hpp"

#include "host/directories.hpp"
#include "profile/known_profiles.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/toml_edit.hpp"

#include <sys/stat.h>

namespace cuenv {
namespace {

void set_key(ProjectFile& file, const Strings& table, const std::string& key, const Value& value)
{
  const std::optional<std::string> edited =
      with_toml_key(file.content, file.path, table, key, value);
  if (!edited) {
    throw failure(sformat("{} is laid out in a way that cuenv cannot edit", file.path),
                  sformat("set {} = {} there by hand", key, toml_text(value)));
  }
  file.content = *edited;
}

Value keys_in(const ProjectFile& file, const Strings& table)
{
  Value keys = parse_toml(file.content, file.path);
  for (const std::string& part : table) {
    keys = Value(keys[part]);
  }
  return keys;
}

// The local file overrides the other, so it gets the keys if it has one of them already.
std::optional<ProjectFile> defining_file(const Project& project, const Strings& table,
                                         std::span<const SetProfileKey> settings)
{
  const ProjectFile& shared = *project.file(k_project_file);
  const bool is_shared = !keys_in(shared, table).is_null();
  if (const ProjectFile* local = project.file(k_local_file)) {
    const Value keys = keys_in(*local, table);
    const auto is_set = [&](const SetProfileKey& each) { return !keys[each.key].is_null(); };
    if (!keys.is_null() && (!is_shared || std::ranges::any_of(settings, is_set))) {
      return *local;
    }
  }
  return is_shared ? std::optional(shared) : std::nullopt;
}

ProjectFile with_new_section(Host& host, const Intent& intent, const Strings& table)
{
  ProjectFile file =
      intent.project
          ? *intent.project->file(k_project_file)
          : ProjectFile{path_join(host.working_directory(), k_project_file), "version = 1\n"};
  // One more profile in the file must not change which is the default.
  const std::string usual = KnownProfiles(host, intent.project).default_name();
  if (!usual.empty() && usual != intent.profile.name && keys_in(file, {"default"}).is_null()) {
    set_key(file, {}, "default", usual);
  }
  set_key(file, table, "extends", intent.profile.name);
  return file;
}

} // namespace

ProfileEdit with_settings(Host& host, const Intent& intent, std::span<const SetProfileKey> settings)
{
  const Profile& profile = intent.profile;
  Strings table{"profiles", profile.name};
  std::optional<ProjectFile> file =
      intent.project ? defining_file(*intent.project, table, settings) : std::nullopt;
  std::optional<std::string> before;
  if (!file && !config_home(host).empty() && is_within(profile.file, config_home(host))) {
    file = {profile.file, read_toml_text(host, profile.file)};
    table.clear();
  }
  if (file || intent.project) {
    before = file ? file->content : intent.project->file(k_project_file)->content;
  }
  if (!file) {
    file = with_new_section(host, intent, table);
  }
  if (const Stamp stamp = host.journal().target(file->path);
      stamp.exists() && (stamp.owner != geteuid() || (stamp.mode & S_IWUSR) == 0)) {
    throw failure(sformat("{} is read-only or belongs to another user", file->path),
                  sformat("have {} = {} set there, or set it in {}", settings[0].key,
                          toml_text(settings[0].value), k_local_file));
  }
  for (const auto& [key, value] : settings) {
    // Entries that the file has stay as they are written, with their ~ and their variables.
    Strings entries = value.texts();
    if (keys_in(*file, table)[key].type == Value::Type::array) {
      std::erase_if(entries,
                    [&](const std::string& each) { return contains(profile.library_path, each); });
    }
    set_key(*file, table, key, value.type == Value::Type::array ? Value(entries) : value);
  }
  return {file->path, before, file->content};
}

} // namespace cuenv
