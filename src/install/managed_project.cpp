#include "install/managed_project.hpp"

#include "util/error.hpp"
#include "util/format.hpp"
#include "util/sha256.hpp"
#include "util/value.hpp"
#include "version/requirement.hpp"

namespace cuenv {
namespace {

using Kind = Manager::Kind;

Manager in_directory(Kind kind, const std::string& directory)
{
  return {kind, directory, directory + "/pyproject.toml"};
}

// Poetry names an environment after its project, with a hash of the project's directory.
bool is_poetrys_for(Host& host, const std::string& prefix, const std::string& directory)
{
  constexpr size_t k_hash_length = 8;
  const std::string hash = Sha256(host.real_path(directory)).base64().substr(0, k_hash_length);
  return has(base_name(prefix), sformat("-{}-py", hash));
}

Manager manager_of(Host& host, const Environment& environment, const std::string& prefix)
{
  const std::string parent = dir_name(prefix);
  if (parent.ends_with("/.pixi/envs")) {
    const std::string directory = dir_name(dir_name(parent));
    const std::string manifest = host.first_existing(directory, {"pixi.toml", "pyproject.toml"});
    return manifest.empty() ? Manager()
                            : Manager{Kind::pixi, directory, manifest, base_name(prefix)};
  }
  for (const auto& [kind, lock] :
       {std::pair(Kind::uv, "/uv.lock"), {Kind::poetry, "/poetry.lock"}}) {
    if (base_name(prefix) == ".venv" && host.exists(parent + lock)) {
      return in_directory(kind, parent);
    }
  }
  // An environment elsewhere is that of the project in which the command is given.
  const std::string named = environment.text("UV_PROJECT_ENVIRONMENT");
  if (const std::string lock =
          named.empty() ? "" : host.find_upward(host.working_directory(), "uv.lock");
      !lock.empty() && host.is_same_file(path_join(dir_name(lock), named), prefix)) {
    return in_directory(Kind::uv, dir_name(lock));
  }
  const std::string lock = has(base_name(prefix), "-py")
                               ? host.find_upward(host.working_directory(), "poetry.lock")
                               : "";
  return !lock.empty() && is_poetrys_for(host, prefix, dir_name(lock))
             ? in_directory(Kind::poetry, dir_name(lock))
             : Manager();
}

// The main dependencies, in each of the places where the three tools keep them.
Strings declared_in(const Value& manifest)
{
  Strings names;
  for (const std::string& requirement : manifest["project"]["dependencies"].texts()) {
    names.push_back(package_in(before(requirement, ";")));
  }
  for (const Value* table : {&manifest, &manifest["tool"]["pixi"], &manifest["tool"]["poetry"]}) {
    for (const char* key : {"dependencies", "pypi-dependencies"}) {
      for (const Value& member : (*table)[key].items) {
        names.push_back(normalize_package_name(member.key));
      }
    }
  }
  return names;
}

} // namespace

ManagedProject managed_project_of(Host& host, const Environment& environment,
                                  const std::string& prefix)
{
  ManagedProject project{manager_of(host, environment, prefix)};
  const Manager& manager = project.manager;
  if (manager.kind == Kind::none) {
    return project;
  }
  project.locked = versions_in_lock(host.read_file(manager.files()[1]).value_or(""));
  try {
    project.declared =
        declared_in(parse_toml(read_toml_text(host, manager.manifest), manager.manifest));
  } catch (const Error&) {
    project.declared.clear(); // the manager will say what is wrong with its own file
  }
  return project;
}

LockedVersions versions_in_lock(std::string_view text)
{
  LockedVersions versions;
  std::string name;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    const size_t mark = std::min(line.find_first_of("=:"), line.size());
    const std::string_view key = trim(line.substr(0, mark));
    const std::string_view value = trim(line.substr(mark), "=: \"'");
    if (key == "version" && !name.empty()) {
      versions.emplace(name, value);
    } else if (key == "- conda") {
      // The address ends in NAME-VERSION-BUILD.conda.
      if (Strings parts = split(base_name(value), "-"); parts.size() >= 3) {
        const std::string version = parts[parts.size() - 2];
        parts.resize(parts.size() - 2);
        versions.emplace(normalize_package_name(join(parts, "-")), version);
      }
    }
    name = key == "name" ? normalize_package_name(value) : "";
  }
  return versions;
}

} // namespace cuenv
