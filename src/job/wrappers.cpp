#include "job/wrappers.hpp"

#include "host/process.hpp"
#include "job/package_managers.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Strings pyenv_versions(Host& host, const std::string& root, const Command& command)
{
  Strings versions = words(command.environment.text("PYENV_VERSION"), ":");
  if (versions.empty()) {
    const std::string local = host.find_upward(command.directory, ".python-version");
    const std::string listed =
        host.read_file(local.empty() ? root + "/version" : local, 4096).value_or("");
    for (const std::string& line : words(listed, "\r\n")) {
      append(versions, words(before(line, "#")));
    }
  }
  versions.emplace_back("system");
  return versions;
}

// "3.11" names the newest installed 3.11.N.
std::string pyenv_prefix(Host& host, const std::string& root, const std::string& version)
{
  std::string prefix = path_join(root + "/versions", version);
  if (host.is_directory(prefix)) {
    return prefix;
  }
  int64_t newest = -1;
  for (const std::string& name : host.list_directory(root + "/versions")) {
    const int64_t patch = name.starts_with(version + ".")
                              ? parse_integer(name.substr(version.size() + 1)).value_or(-1)
                              : -1;
    if (patch > newest) {
      newest = patch;
      prefix = path_join(root + "/versions", name);
    }
  }
  return prefix;
}

Strings::const_iterator find_python_call(const Strings& words)
{
  return std::ranges::adjacent_find(words, [](const std::string& word, const std::string& next) {
    return is_python_name(base_name(word))
           && (next.ends_with(".py") || is_one_of(next, {"-c", "-m", "-u"}));
  });
}

} // namespace

bool is_shell(const std::string& name)
{
  return is_one_of(name, {"sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh"});
}

std::optional<Strings> guess_python_call(const std::string& name, Command& command)
{
  const Strings& arguments = command.arguments;
  const auto python = find_python_call(arguments);
  const bool runs_it_otherwise =
      (may_manage_packages(name) && name != "sudo") || is_one_of(name, {"echo", "printf"});
  if (python == arguments.end() || runs_it_otherwise || command.hides_python) {
    return std::nullopt;
  }
  command.unverified.push_back(
      sformat("{} is taken to start {} with the environment unchanged", name, *python));
  return Strings(python, arguments.end());
}

bool is_opaque(const std::string& name)
{
  return is_shell(name)
         || is_one_of(name, {"make",     "mpirun", "mpiexec", "srun",  "sbatch", "xargs",
                             "parallel", "tmux",   "screen",  "gdb",   "strace", "nsys",
                             "ncu",      "uv",     "uvx",     "conda", "mamba",  "micromamba",
                             "pixi",     "poetry", "pdm",     "pipenv"});
}

bool holds_python_call(const Strings& words)
{
  return find_python_call(words) != words.end();
}

bool arguments_matter(const std::string& name)
{
  return is_opaque(name) || may_manage_packages(name) || launcher_named(name);
}

std::optional<std::string> follow_pyenv_shim(Host& host, const std::string& path,
                                             std::string_view script, const Command& command)
{
  const std::string root(before(after(script, "export PYENV_ROOT=\""), "\""));
  if (root.empty() || !has(script, "pyenv\" exec ")) {
    return std::nullopt;
  }
  const std::string name = base_name(path);
  for (const std::string& version : pyenv_versions(host, root, command)) {
    std::string program = path_join(pyenv_prefix(host, root, version) + "/bin", name);
    if (version == "system") {
      Strings directories = split(command.environment.text("PATH"), ":");
      std::erase_if(directories, [&](const std::string& directory) {
        return host.is_same_file(directory, dir_name(path));
      });
      Environment without_shims;
      without_shims.set("PATH", join(directories, ":"));
      program = find_program(host, name, without_shims);
    }
    if (host.is_executable(program)) {
      return program;
    }
  }
  return "";
}

} // namespace cuenv
