#include "job/environments.hpp"

#include "host/directories.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// micromamba is one file that may lie anywhere. The others lie in their base environment.
std::string base_of(Host& host, const std::string& program, const Environment& environment)
{
  std::string named = environment.text("MAMBA_ROOT_PREFIX");
  const bool is_micromamba = base_name(program) == "micromamba";
  if (!named.empty() && base_name(program).ends_with("mamba")) {
    return named;
  }
  if (is_micromamba) {
    const std::string old_default = home_directory(host) + "/micromamba";
    return host.is_directory(old_default) ? old_default : data_home(host) + "/mamba";
  }
  for (const std::string& file : {program, environment.text("CONDA_EXE")}) {
    const std::string meta =
        has(file, "/") ? host.find_upward(dir_name(host.real_path(file)), "conda-meta") : "";
    if (!meta.empty()) {
      return dir_name(meta);
    }
  }
  return named;
}

// Directories that a .condarc lists come first, and only conda's own register tells of them.
bool has_own_directories(Host& host, const std::string& base)
{
  const std::string home = home_directory(host);
  return std::ranges::any_of(
      Strings{home + "/.condarc", home + "/.conda/.condarc", home + "/.mambarc",
              base + "/.condarc"},
      [&](const std::string& path) { return has(host.read_file(path).value_or(""), "envs_dirs"); });
}

Strings registered_as(Host& host, const std::string& name)
{
  const std::string listed =
      host.read_file(home_directory(host) + "/.conda/environments.txt").value_or("");
  Strings prefixes;
  for (const std::string& prefix : words(listed, "\r\n")) {
    if (base_name(prefix) == name && host.is_directory(prefix + "/conda-meta")) {
      append_unique(prefixes, host.real_path(prefix));
    }
  }
  return prefixes;
}

} // namespace

std::string conda_environment_named(Host& host, const std::string& name, const std::string& program,
                                    const Environment& environment)
{
  std::string base = base_of(host, program, environment);
  if (name == "base" || name == "root") {
    return base;
  }
  const auto first_in = [&](const Strings& directories) {
    for (const std::string& directory : directories) {
      if (std::string prefix = path_join(directory, name); host.exists(prefix + "/conda-meta")) {
        return prefix;
      }
    }
    return std::string();
  };
  Strings named = words(environment.text("CONDA_ENVS_DIRS"), ":,");
  append(named, words(environment.text("CONDA_ENVS_PATH"), ":"));
  if (std::string prefix = first_in(named); !prefix.empty()) {
    return prefix;
  }
  Strings usual{home_directory(host) + "/.conda/envs"};
  if (!base.empty()) {
    usual.insert(usual.begin(), base + "/envs");
  }
  std::string prefix = first_in(usual);
  const bool may_be_elsewhere = has_own_directories(host, base);
  if (!may_be_elsewhere && !(prefix.empty() && base.empty())) {
    return prefix;
  }
  Strings candidates = registered_as(host, name);
  if (!prefix.empty()) {
    append_unique(candidates, host.real_path(prefix));
  }
  return candidates.size() == 1 ? candidates[0] : "";
}

Strings activate_conda(Host& host, const std::string& prefix, Environment& environment)
{
  // It takes the place of the environment that was active.
  const std::string active = environment.text("CONDA_PREFIX");
  Strings path = split(environment.text("PATH"), ":");
  const auto old = active.empty() ? path.end() : std::ranges::find(path, active + "/bin");
  if (old != path.end()) {
    path.erase(old);
    environment.set("PATH", join(path, ":"));
  }
  environment.prepend_to_path(prefix + "/bin");
  environment.set("CONDA_PREFIX", prefix);

  Strings unmodelled;
  Strings files = host.glob(prefix, "etc/conda/activate.d/*.sh");
  files.push_back(prefix + "/conda-meta/state");
  for (const std::string& file : files) {
    const std::string text = host.read_file(file).value_or("");
    for (const char* name : {"LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH"}) {
      if (has(text, name)) {
        unmodelled.push_back(sformat("what {} does to {} is not taken into account", file, name));
      }
    }
  }
  return unmodelled;
}

} // namespace cuenv
