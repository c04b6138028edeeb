#include "job/launchers.hpp"

#include "job/environments.hpp"
#include "job/own_words.hpp"
#include "job/shell_script.hpp"
#include "profile/project.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr size_t k_longest_directives = 65536;
constexpr size_t k_largest_host_file = 1 << 20;

using Place = Launcher::Place;
using Next = Strings::const_iterator;

LauncherOption take_option(const Launcher& launcher, Next& next, Next end)
{
  const std::string& word = *next++;
  if (contains(launcher.paired, word) && next != end) {
    std::string value = *next++;
    if (!has(value, "=") && next != end) {
      value += "=" + *next++;
    }
    return {word, value};
  }
  // One that has its value joined to it starts with one dash, as in -N2, or has an equals sign.
  const bool is_valued = launcher.flags.empty()
                             ? contains(launcher.valued, word)
                             : !contains(launcher.flags, word) && !has(word, "=")
                                   && (word.size() == 2 || word.starts_with("--"));
  // Several flags of compute-sanitizer took yes or no in its older releases.
  const bool is_answered =
      contains(launcher.flags, word) && next != end && is_one_of(*next, {"yes", "no"});
  if ((is_valued && next != end) || is_answered) {
    return {word, *next++};
  }
  if (const std::string first = word.substr(0, 2); contains(launcher.valued, first)) {
    return {first, word.substr(2)};
  }
  return {std::string(before(word, "=")), std::string(after(word, "="))};
}

void take_options(const Launcher& launcher, Next& next, Next end, LauncherLine& line)
{
  while (next != end && next->starts_with('-') && *next != "--") {
    line.options.push_back(take_option(launcher, next, end));
  }
}

void assign(std::string_view assignment, Environment& environment)
{
  if (has(assignment, "=")) {
    environment.set(std::string(before(assignment, "=")), std::string(after(assignment, "=")));
  }
}

void apply_options(const Launcher& launcher, const std::string& name, const LauncherLine& line,
                   Command& command)
{
  if (const std::optional<std::string> directory = line.value_of(launcher.directory_options)) {
    command.directory = path_join(command.directory, *directory);
  }
  for (const auto& [option, value] : line.options) {
    if (contains(launcher.variable_options, option)) {
      assign(value, command.environment);
    }
    for (const std::string& item :
         contains(launcher.variable_list_options, option) ? words(value, ",") : Strings()) {
      assign(item, command.environment);
    }
    if (contains(launcher.unmodelled_options, option) && before(value, ",") != "ALL") {
      command.unverified.push_back(
          sformat("what {} {} does to the environment is not taken into account", name, option));
    }
  }
}

// A batch script may give options in its first comments. Those of the command line override them.
void add_directives(Host& host, const Launcher& launcher, LauncherLine& line,
                    const Command& command)
{
  if (line.command.empty()) {
    return;
  }
  line.command[0] = path_join(command.directory, line.command[0]);
  const std::string script = host.read_file(line.command[0], k_longest_directives).value_or("");
  std::vector<LauncherOption> options;
  for (std::string_view rest = script; !rest.empty();) {
    const std::string_view text = trim(take_line(rest));
    if (!text.empty() && !text.starts_with('#')) {
      break;
    }
    const std::vector<ShellCommand> given =
        text.starts_with(launcher.directive) ? commands_in_script(after(text, launcher.directive))
                                             : std::vector<ShellCommand>();
    if (const auto parsed =
            given.empty() ? std::nullopt : LauncherLine::parse(launcher, given[0].words)) {
      append(options, parsed->options);
    }
  }
  line.options.insert(line.options.begin(), options.begin(), options.end());
}

// `hosts` is a list such as "a:4,b:4", or the name of a file with a host at the start of each line.
bool names_only_this_host(Host& host, const std::string& hosts, const Environment& environment)
{
  Strings names;
  for (const std::string& line :
       words(host.read_file(hosts, k_largest_host_file).value_or(""), "\n")) {
    names.emplace_back(before(trim(before(line, "#")), " "));
  }
  const Strings own{"localhost", "127.0.0.1", environment.text("SLURMD_NODENAME"),
                    std::string(before(host_name(), "."))};
  return std::ranges::all_of(names.empty() ? words(hosts, ", ") : names,
                             [&](const std::string& each) {
                               const std::string_view name = before(each, ":");
                               return name.empty() || parse_integer(name) || contains(own, name)
                                      || contains(own, before(name, "."));
                             });
}

Place place_of(Host& host, const Launcher& launcher, const LauncherLine& line,
               const Environment& environment)
{
  std::string hosts = line.value_of(launcher.nodes_options).value_or("");
  for (const std::string& name : launcher.nodes_variables) {
    hosts = hosts.empty() ? environment.text(name) : hosts;
  }
  if (hosts.empty()) {
    return launcher.place;
  }
  return names_only_this_host(host, hosts, environment) ? Place::here : Place::nodes;
}

Strings follow_env(LauncherLine line, Command& command)
{
  Strings& rest = line.command;
  for (const auto& [name, value] : line.options) {
    if (is_one_of(name, {"-i", "-", "--ignore-environment"})) {
      command.environment.clear();
    } else if (is_one_of(name, {"-u", "--unset"})) {
      command.environment.set(value, std::nullopt);
    } else if (is_one_of(name, {"-S", "--split-string"})) {
      command.reads_every_word = true;
      Strings inner{"env"};
      if (value.find_first_of("\\'\"$") == std::string::npos) {
        append(inner, words(value));
        append(inner, rest);
      }
      return inner;
    }
  }
  while (!rest.empty() && has(rest[0], "=")) {
    assign(rest[0], command.environment);
    rest.erase(rest.begin());
  }
  return std::move(rest);
}

// The environment that `uv run` would use; empty if it has none yet.
std::string uv_environment(Host& host, const LauncherLine& line, const Command& command)
{
  const std::string start =
      tidy_path(path_join(command.directory, line.value_of({"--project"}).value_or("")));
  const std::string project =
      line.value_of({"--no-project", "--active"}) ? "" : host.find_upward(start, "pyproject.toml");
  const std::string named = command.environment.text("UV_PROJECT_ENVIRONMENT");
  if (!project.empty() && !named.empty()) {
    return path_join(dir_name(project), named);
  }
  const std::string active = command.environment.text("VIRTUAL_ENV");
  return project.empty() && !active.empty() ? active : host.find_upward(start, ".venv");
}

Strings follow_uv_run(Host& host, const LauncherLine& line, Command& command)
{
  const std::string prefix = uv_environment(host, line, command);
  command.unverified.emplace_back("uv may change the environment before it starts the command");
  Strings rest = line.command;
  if (rest.empty() || prefix.empty()) {
    return {};
  }
  command.environment.prepend_to_path(prefix + "/bin");
  if (line.value_of({"-m", "--module"})) {
    rest.insert(rest.begin(), {"python", "-m"});
  } else if (rest[0].ends_with(".py")) {
    rest.insert(rest.begin(), "python");
  }
  return rest;
}

Strings follow_conda_run(Host& host, const std::string& program, const LauncherLine& line,
                         Command& command)
{
  const std::optional<std::string> path = line.value_of({"-p", "--prefix"});
  const std::optional<std::string> name = line.value_of({"-n", "--name"});
  const std::string active = command.environment.text("CONDA_PREFIX");
  Environment environment = command.environment;
  if (const std::optional<std::string> root = line.value_of({"-r", "--root-prefix"})) {
    environment.set("MAMBA_ROOT_PREFIX", host.absolute_path(*root));
  }
  const std::string prefix =
      path ? host.absolute_path(*path)
      : !name && !active.empty()
          ? active
          : conda_environment_named(host, name.value_or("base"), program, environment);
  if (prefix.empty() || !host.is_directory(prefix)) {
    command.hides_python = true;
    return {};
  }
  append(command.unverified, activate_conda(host, prefix, command.environment));
  return line.command;
}

// A cuenv within the command checks the machine that it gets to.
Strings follow_cuenv_run(Host& host, const Launcher& launcher, Command& command)
{
  const auto names_profile = [&](const OwnWords& reading) {
    const std::string file = host.find_upward(command.directory, k_project_file);
    try {
      return is_known_profile(host, file.empty() ? "" : dir_name(file), reading.profile);
    } catch (const Error&) {
      return false; // that cuenv will say what is wrong with the project's files
    }
  };
  const Strings& arguments = command.arguments;
  const OwnWords own = split_own_words({std::ranges::find(arguments, "run") + 1, arguments.end()},
                                       {launcher.flags, launcher.valued}, names_profile);
  command.handoff.profile = own.profile;
  command.handoff.is_checked_there = true;
  command.reads_every_word = true;
  if (own.command.empty() || own.given.contains("--project") || own.given.contains("--force")) {
    command.hides_python = true;
    return {};
  }
  return own.command;
}

void note_handoff(Host& host, const Launcher& launcher, const std::string& name,
                  const LauncherLine& line, Command& command)
{
  Handoff& handoff = command.handoff;
  const Place place = place_of(host, launcher, line, command.environment);
  if (place == Place::nodes && handoff.words.empty()) {
    handoff.is_to_nodes = true;
    handoff.launcher = name;
    const Strings& inner = line.command;
    const bool has_place_for_cuenv =
        !launcher.takes_script && !launcher.hides_command && !launcher.only_allocates
        && !line.value_of(launcher.hiding_options) && !inner.empty()
        && !contains(inner, launcher.separator) && inner.size() < command.words.size()
        && std::equal(inner.rbegin(), inner.rend(), command.words.rbegin());
    if (has_place_for_cuenv) {
      handoff.words = command.words;
      handoff.command_start = command.words.size() - inner.size();
    }
  }
  if (place == Place::container || line.value_of(launcher.container_options)) {
    handoff.container = name;
  }
}

} // namespace

std::optional<LauncherLine> LauncherLine::parse(const Launcher& launcher, const Strings& arguments)
{
  const auto end = arguments.end();
  auto next = arguments.begin();
  LauncherLine line;
  if (!launcher.markers.empty()) {
    next = std::ranges::find_first_of(arguments, launcher.markers);
    return LauncherLine{.command = {next == end ? end : next + 1, end}};
  }
  if (launcher.hides_command && !launcher.subcommands.empty()) {
    next = std::ranges::find_first_of(arguments, launcher.subcommands); // its options are not known
  }
  take_options(launcher, next, end, line);
  if (!launcher.subcommands.empty()) {
    if (next == end || !contains(launcher.subcommands, *next)) {
      return std::nullopt;
    }
    take_options(launcher, ++next, end, line);
  }
  next += next != end && *next == "--" ? 1 : 0;
  next += std::min(static_cast<ptrdiff_t>(launcher.operands), end - next);
  line.command.assign(next, end);
  return line;
}

std::optional<std::string> LauncherLine::value_of(const Strings& names) const
{
  std::optional<std::string> value;
  for (const LauncherOption& option : options) {
    value = contains(names, option.name) ? option.value : value;
  }
  return value;
}

std::optional<Strings> follow_launcher(Host& host, const Launcher& launcher,
                                       const std::string& path, Command& command)
{
  const std::string name = base_name(path);
  std::optional<LauncherLine> line = LauncherLine::parse(launcher, command.arguments);
  if (!line) {
    return std::nullopt;
  }
  if (launcher.takes_script) {
    add_directives(host, launcher, *line, command);
  }
  note_handoff(host, launcher, name, *line, command);
  if (launcher.hides_command || line->value_of(launcher.hiding_options)
      || !command.handoff.container.empty()) {
    command.hides_python = true;
    return std::nullopt;
  }
  apply_options(launcher, name, *line, command);
  Strings& inner = line->command;
  if (!launcher.separator.empty()) {
    command.reads_every_word = true;
    if (const auto second = std::ranges::find(inner, launcher.separator); second != inner.end()) {
      inner.erase(second, inner.end());
      command.starts_others = true;
      command.unverified.push_back(sformat("only the first of {}'s commands was checked", name));
    }
  }
  if (const std::optional<std::string> text = line->value_of(launcher.inline_options)) {
    return Strings{"/bin/sh", "-c", *text};
  }
  switch (launcher.strategy) {
  case Launcher::Strategy::none:
    break;
  case Launcher::Strategy::env:
    inner = follow_env(*line, command);
    break;
  case Launcher::Strategy::uv:
    return follow_uv_run(host, *line, command);
  case Launcher::Strategy::conda:
    return follow_conda_run(host, path, *line, command);
  case Launcher::Strategy::cuenv:
    return follow_cuenv_run(host, launcher, command);
  }
  return inner.empty() ? std::nullopt : std::optional(std::move(inner));
}

} // namespace cuenv
