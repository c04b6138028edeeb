#include "target/wrappers.hpp"

#include "host/host.hpp"
#include "host/process.hpp"
#include "python/invocation.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

struct Syntax {
  std::string_view name;
  std::string_view valued; // the options that take a value, each between spaces
  size_t operands = 0;     // before the command
};

constexpr Syntax k_wrappers[] = {
    {"env", " -u --unset -C --chdir -S --split-string -a --argv0 "},
    {"nohup", ""},
    {"setsid", ""},
    {"nice", " -n --adjustment "},
    {"ionice", " -c --class -n --classdata "},
    {"stdbuf", " -i -o -e --input --output --error "},
    {"time", " -f --format -o --output "},
    {"timeout", " -k --kill-after -s --signal ", 1},
    {"taskset", "", 1},
    {"chrt", "", 1},
    {"flock", " -w --timeout -E --conflict-exit-code ", 1},
    {"numactl", " -m -N -C -i -p --membind --cpunodebind --physcpubind --interleave --preferred "},
};

constexpr Syntax k_uv_run = {
    "uv", " -p --python -w --with --with-editable --with-requirements --project --directory"
          " --package --extra --no-extra --group --no-group --only-group --env-file --index"
          " --default-index -i --index-url --extra-index-url -f --find-links --cache-dir"
          " --config-file --color --link-mode --resolution --prerelease --exclude-newer "};

struct Option {
  std::string name;
  std::string value;
};

// Removes the leading options from `words` and returns them.
std::vector<Option> take_options(const Syntax& syntax, Strings& words)
{
  const auto is_valued = [&](const std::string& name) {
    return has(syntax.valued, " " + name + " ");
  };
  std::vector<Option> options;
  auto next = words.begin();
  while (next != words.end() && next->starts_with('-')) {
    const std::string& word = *next++;
    if (word == "--") {
      break;
    }
    if (is_valued(word) && next != words.end()) {
      options.push_back({word, *next++});
    } else if (is_valued(word.substr(0, 2))) {
      options.push_back({word.substr(0, 2), word.substr(2)});
    } else {
      options.push_back({std::string(before(word, "=")), std::string(after(word, "="))});
    }
  }
  words.erase(words.begin(),
              next + std::min(static_cast<ptrdiff_t>(syntax.operands), words.end() - next));
  return options;
}

void follow_env(const std::vector<Option>& options, Strings& rest, Command& command)
{
  for (const auto& [name, value] : options) {
    if (is_one_of(name, {"-i", "-", "--ignore-environment"})) {
      command.environment.clear();
    } else if (is_one_of(name, {"-u", "--unset"})) {
      command.environment.set(value, std::nullopt);
    } else if (is_one_of(name, {"-C", "--chdir"})) {
      command.directory = path_join(command.directory, value);
    } else if (is_one_of(name, {"-S", "--split-string"})) {
      Strings inner = words(value);
      append(inner, rest);
      rest = value.find_first_of("\\'\"$") == std::string::npos ? inner : Strings();
      rest.insert(rest.begin(), "env");
      return;
    }
  }
  while (!rest.empty() && has(rest[0], "=")) {
    command.environment.set(std::string(before(rest[0], "=")), std::string(after(rest[0], "=")));
    rest.erase(rest.begin());
  }
}

// The environment that `uv run` would use; empty if it has none yet.
std::string uv_environment(Host& host, const std::vector<Option>& options, Command& command)
{
  std::string start;
  bool uses_project = true;
  for (const auto& [name, value] : options) {
    if (name == "--directory") {
      command.directory = path_join(command.directory, value);
    } else if (name == "--project") {
      start = value;
    } else if (name == "--no-project" || name == "--active") {
      uses_project = false;
    }
  }
  start = tidy_path(path_join(command.directory, start));
  const std::string project = uses_project ? host.find_upward(start, "pyproject.toml") : "";
  const std::string named = command.environment.text("UV_PROJECT_ENVIRONMENT");
  if (!project.empty() && !named.empty()) {
    return path_join(dir_name(project), named);
  }
  const std::string active = command.environment.text("VIRTUAL_ENV");
  return project.empty() && !active.empty() ? active : host.find_upward(start, ".venv");
}

Strings follow_uv_run(Host& host, Strings rest, Command& command)
{
  const std::vector<Option> options = take_options(k_uv_run, rest);
  const std::string prefix = uv_environment(host, options, command);
  command.unverified.emplace_back("uv may change the environment before it starts the command");
  if (rest.empty() || prefix.empty()) {
    return {};
  }
  command.environment.set("PATH", prefix + "/bin:" + command.environment.text("PATH"));
  const auto is_module = [](const Option& option) {
    return is_one_of(option.name, {"-m", "--module"});
  };
  if (std::ranges::any_of(options, is_module)) {
    rest.insert(rest.begin(), {"python", "-m"});
  } else if (rest[0].ends_with(".py")) {
    rest.insert(rest.begin(), "python");
  }
  return rest;
}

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

// Whether a shell's command line repairs, and does nothing else that could need a GPU.
bool is_repair_line(const std::string& text)
{
  bool repairs = false;
  for (const std::string& command :
       words(replace_all(replace_all(text, ">&", ">"), "&>", ">"), ";&|\n")) {
    const Strings line = words(command);
    if (line.empty()
        || is_one_of(line[0], {"cd", "source", ".", "export", "set", "echo", "true", "tee", "tail",
                               "grep"})) {
      continue;
    }
    if (!is_repair(base_name(line[0]), {line.begin() + 1, line.end()})) {
      return false;
    }
    repairs = true;
  }
  return repairs;
}

} // namespace

bool is_shell(const std::string& name)
{
  return is_one_of(name, {"sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh"});
}

std::optional<Strings> unwrap(Host& host, const std::string& name, Command& command)
{
  Strings rest = command.arguments;
  if (name == "uv") {
    take_options(k_uv_run, rest);
    if (rest.empty() || rest[0] != "run") {
      return std::nullopt;
    }
    rest = command.arguments; // options may stand on either side of "run"
    rest.erase(std::ranges::find(rest, "run"));
    return follow_uv_run(host, rest, command);
  }
  for (const Syntax& syntax : k_wrappers) {
    if (name == syntax.name) {
      const std::vector<Option> options = take_options(syntax, rest);
      if (name == "env") {
        follow_env(options, rest, command);
      }
      return rest.empty() ? std::nullopt : std::optional(rest);
    }
  }
  // Any other program that is handed "python x.py" most likely runs it, unless that is elsewhere.
  const auto python = find_python_call(rest);
  const bool runs_it_elsewhere = is_shell(name) || is_python_name(name) || is_repair(name, {})
                                 || is_one_of(name, {"ssh", "docker", "podman", "apptainer",
                                                     "singularity", "kubectl", "echo", "printf"});
  if (python == rest.end() || runs_it_elsewhere) {
    return std::nullopt;
  }
  command.unverified.push_back(
      sformat("{} is taken to start {} with the environment unchanged", name, *python));
  return Strings(python, rest.cend());
}

bool is_repair(const std::string& name, const Strings& arguments)
{
  if (is_shell(name) && arguments.size() >= 2 && is_one_of(arguments[0], {"-c", "-lc", "-ec"})) {
    return is_repair_line(arguments[1]);
  }
  if (is_python_name(name)) {
    const Invocation call = Invocation::parse(arguments);
    return is_one_of(call.module, {"venv", "ensurepip"}) || is_repair(call.module, call.rest);
  }
  if (is_one_of(trim(name, "0123456789."), {"pip", "pip-sync", "pip-compile", "virtualenv", "apt",
                                            "apt-get", "dpkg", "dnf", "yum", "patchelf"})) {
    return true;
  }
  return is_one_of(name, {"uv", "conda", "mamba", "micromamba", "pixi", "poetry", "pdm", "pipenv",
                          "pipx", "cuenv"})
         && !contains(arguments, "run") && !contains(arguments, "shell");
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
  return is_opaque(name) || is_repair(name, {})
         || std::ranges::any_of(k_wrappers,
                                [&](const Syntax& syntax) { return syntax.name == name; });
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
