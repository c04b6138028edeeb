#include "profile/project.hpp"

#include "util/error.hpp"

namespace cuenv {

std::string Project::find_directory(Host& host)
{
  const std::string path = host.find_upward(host.working_directory(), k_project_file);
  return path.empty() ? "" : dir_name(path);
}

std::optional<Project> Project::find(Host& host)
{
  return at(host, find_directory(host));
}

Project Project::expect(Host& host)
{
  std::optional<Project> project = find(host);
  if (!project) {
    throw bad_input("there is no cuenv.toml here or above", "run `cuenv init` first");
  }
  return std::move(*project);
}

std::optional<Project> Project::at(Host& host, const std::string& directory)
{
  Project project{.directory = directory};
  if (project.directory.empty()) {
    return std::nullopt;
  }
  for (const std::string_view name : {k_project_file, k_local_file, k_lock_file}) {
    if (const std::string path = path_join(project.directory, name);
        name == k_project_file || host.journal().entry(path).exists()) {
      project.files.push_back(
          {path, read_toml_text(host, path, name == k_lock_file ? k_most_lock_mebibytes : 1)});
    }
  }
  return project;
}

const ProjectFile* Project::file(std::string_view name) const
{
  return find_where(files, [&](const ProjectFile& each) { return base_name(each.path) == name; });
}

} // namespace cuenv
