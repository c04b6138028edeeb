#include "target/reach.hpp"

#include "target/shell_script.hpp"
#include "target/wrappers.hpp"
#include "util/error.hpp"

#include <algorithm>

namespace cuenv {
namespace {

constexpr size_t k_largest_shell_script = 1 << 20;
constexpr int k_most_shell_commands = 256;

// A Reach in the making, which holds each module once.
class ReachBuilder {
public:
  bool has(std::string_view module) const { return m_names.contains(module); }
  const Strings& modules() const { return m_reach.modules; }

  void add(const std::string& module)
  {
    if (m_names.insert(module).second) {
      m_reach.modules.push_back(module);
    }
  }

  // The order of top-level imports is kept, since the first framework leads.
  void add(const Imports& imports)
  {
    for (const std::string& module : imports.modules) {
      if (imports.certain.contains(module)) {
        add(module);
      }
    }
    for (const std::string& module : imports.certain) {
      add(module);
    }
    for (const std::string& note : imports.unverified) {
      append_unique(m_reach.unverified, note);
    }
  }

  Reach finish() && { return std::move(m_reach); }

private:
  Names m_names;
  Reach m_reach;
};

// What a shell will run: the text of its -c option, or of its script.
struct Script {
  std::string text;
  std::string path; // empty for -c
};

Script script_of(Host& host, const Command& shell)
{
  const Strings& arguments = shell.arguments;
  bool is_inline = false;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& word = arguments[index];
    if (!word.starts_with('-') && !word.starts_with('+')) {
      if (is_inline) {
        return {word, ""};
      }
      const std::string path = path_join(shell.directory, word);
      return {host.read_file(path, k_largest_shell_script).value_or(""), path};
    }
    if (!word.starts_with("--")) {
      if (word.starts_with('-') && has(word, "n")) {
        return {}; // it only checks the syntax
      }
      is_inline = is_inline || has(word, "c");
      index += word.ends_with('o') ? 1 : 0; // as in -euo pipefail
    }
  }
  return {};
}

// Scripts commonly find their files by their own directory, which is the one expansion made here.
void expand_own_directory(Strings& words, const Script& script)
{
  for (std::string& word : words) {
    for (const char* idiom :
         {"$(dirname \"$0\")", "$(dirname $0)", "$(dirname \"${BASH_SOURCE[0]}\")"}) {
      if (!script.path.empty() && word.starts_with(idiom)) {
        word = replace_all(word, idiom, dir_name(script.path));
      }
    }
  }
}

// Whether the script may end at this command without having failed.
bool may_end_well(const Strings& words)
{
  return words[0] == "exec"
             ? words.size() > 1
             : words[0] == "exit"
                   && (words.size() == 1 || parse_integer(words[1]).value_or(0) == 0);
}

// Removes the assignments that a command starts with, or exports, and makes them in `environment`.
void take_assignments(Strings& words, Environment& environment)
{
  auto next = words.begin() + (words[0] == "export" ? 1 : 0);
  for (; next != words.end() && has(*next, "=") && is_variable_name(before(*next, "=")); ++next) {
    environment.set(std::string(before(*next, "=")), std::string(after(*next, "=")));
  }
  words.erase(words.begin(), next);
}

// Follows a shell script for as long as it is known which Python, and which files, its words mean.
class ShellFollower {
public:
  ShellFollower(Host& host, const Python& judged, ReachBuilder& reached)
      : m_host(host), m_judged(judged), m_reached(reached)
  {
  }

  void follow(Command shell)
  {
    const Script script = script_of(m_host, shell);
    for (auto& [words, is_certain] : commands_in_script(script.text)) {
      expand_own_directory(words, script);
      if (m_is_lost || m_commands_left-- <= 0 || changes_python(words, shell)) {
        m_is_lost = true;
        return;
      }
      take_assignments(words, shell.environment);
      if (words.empty()) {
        continue;
      }
      const bool is_last = may_end_well(words);
      if (is_one_of(words[0], {"cd", "pushd", "popd"})) {
        const bool is_plain = is_certain && words.size() == 2 && !has(words[1], "$");
        shell.directory = is_plain ? path_join(shell.directory, words[1]) : "";
        m_is_lost = !m_host.is_directory(shell.directory);
      } else if (is_certain) {
        const bool is_exec = is_last && words[0] == "exec";
        follow_command({words.begin() + (is_exec ? 1 : 0), words.end()}, shell);
      }
      if (is_last) {
        return;
      }
    }
  }

private:
  // Whether the command may change which Python a later one starts, or what that can import.
  bool changes_python(const Strings& words, const Command& shell) const
  {
    if (is_one_of(words[0], {"source", "."})) {
      return words.size() < 2
             || !m_host.is_same_file(path_join(shell.directory, words[1]),
                                     m_judged.prefix + "/bin/activate");
    }
    const auto sets_search_path = [](const std::string& word) {
      return word.starts_with("PATH=") || word.starts_with("PYTHONPATH=")
             || word.starts_with("PYTHONHOME=") || word.starts_with("LD_LIBRARY_PATH=");
    };
    return is_one_of(words[0], {"eval", "module", "ml", "workon", "deactivate", "pyenv", "spack"})
           || std::ranges::any_of(words, sets_search_path)
           || is_repair(base_name(words[0]), {words.begin() + 1, words.end()});
  }

  void follow_command(Strings words, const Command& shell)
  {
    const std::optional<Command> command = resolve_in(std::move(words), shell);
    if (command && command->kind == Command::Kind::python) {
      const Invocation invocation = Invocation::parse(command->arguments);
      const Python python = Python::at(m_host, command->executable, invocation,
                                       command->environment, command->directory);
      if (m_host.is_same_file(python.prefix, m_judged.prefix)) {
        m_reached.add(imports_of(m_host, invocation, python, command->environment,
                                 command->directory, Depth::installed));
      }
    } else if (command && is_shell(base_name(command->executable))) {
      follow(*command);
    }
  }

  // Nothing for a built-in, a function, or any other word that names no program.
  std::optional<Command> resolve_in(Strings words, const Command& shell) const
  {
    if (has(words[0], "/")) {
      words[0] = path_join(shell.directory, words[0]);
    }
    try {
      return Command::resolve(m_host, words, shell.environment, shell.directory);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  Host& m_host;
  const Python& m_judged;
  ReachBuilder& m_reached;
  int m_commands_left = k_most_shell_commands;
  bool m_is_lost = false;
};

// With no code to read, as in `cuenv check` alone or a bare `python`, the question is about the
// environment.
bool names_no_code(const Target& target)
{
  const Invocation& call = target.invocation;
  return !target.command
         || (target.is(Command::Kind::python) && !call.only_informs && call.script.empty()
             && call.module.empty() && call.code.empty());
}

// The one framework that an environment is for, beside any CPU builds; null if there is no such
// one.
const Framework* sole_framework(std::span<const Framework> frameworks)
{
  if (std::ranges::count_if(frameworks, &Framework::is_gpu_build) == 1) {
    return &*std::ranges::find_if(frameworks, &Framework::is_gpu_build);
  }
  return frameworks.size() == 1 ? frameworks.data() : nullptr;
}

// Whether the script takes from the package any name that the row does not make an exception for.
bool takes_more_than(const Strings& exceptions, const std::string& module,
                     const ReachBuilder& reached)
{
  const std::string prefix = module + ".";
  return std::ranges::any_of(reached.modules(), [&](const std::string& name) {
    return name.starts_with(prefix)
           && !matches_any(std::string(before(after(name, prefix), ".")), exceptions);
  });
}

// What reaching a package implies, by its libraries and by the catalog. Nothing if it is not
// reached.
Strings implied_by(const GpuPackage& package, const ReachBuilder& reached)
{
  const auto is_reached = [&](const std::string& module) { return reached.has(module); };
  Strings implied;
  // A compiled module at the top of the site directory can also be imported by its own name.
  for (const NativeModule& module : package.native_modules) {
    if (is_reached(module.own_name)) {
      implied.push_back(module.package_module);
    }
  }
  if (std::ranges::any_of(package.entry.aliases, is_reached)) {
    implied.push_back(package.module());
  }
  if (std::ranges::none_of(package.modules, is_reached)) {
    return implied;
  }
  append(implied, package.linked_modules);
  implied.push_back(package.entry.built_on);
  for (const CatalogEntry::Imports& row : package.entry.imports) {
    if ((row.when_used.empty() || reached.has(row.when_used))
        && (row.except_for.empty() || takes_more_than(row.except_for, package.module(), reached))) {
      append(implied, row.modules);
    }
  }
  return implied;
}

void add_implied(Host& host, const Target& target, Depth depth, ReachBuilder& reached)
{
  for (size_t known = 0; known != reached.modules().size();) {
    known = reached.modules().size();
    for (const GpuPackage& package : target.packages) {
      for (const std::string& module : implied_by(package, reached)) {
        if (module.empty() || reached.has(module)) {
          continue;
        }
        reached.add(module);
        if (depth == Depth::installed) {
          reached.add(imports_of(host, {.code = "import " + module}, *target.python,
                                 target.environment, host.working_directory(), depth));
        }
      }
    }
  }
}

} // namespace

Reach reach_of(Host& host, const Target& target, const Profile& profile, Depth depth)
{
  ReachBuilder reached;
  for (const std::string& name : profile.frameworks) {
    reached.add(name);
  }
  reached.add(target.imports);
  if (const Framework* sole = sole_framework(target.frameworks); sole && names_no_code(target)) {
    reached.add(sole->name);
  }
  if (depth == Depth::installed && target.command && target.python) {
    const Command& command = *target.command;
    if (command.kind == Command::Kind::python) {
      reached.add(imports_of(host, target.invocation, *target.python, target.environment,
                             command.directory, depth));
    } else if (is_shell(base_name(command.executable))) {
      ShellFollower(host, *target.python, reached).follow(command);
    }
  }
  add_implied(host, target, depth, reached);
  return std::move(reached).finish();
}

const Strings& LazyReach::modules(Depth depth)
{
  const auto [known, is_new] = m_modules.try_emplace(depth);
  if (is_new) {
    known->second = reach_of(m_host, m_target, m_profile, depth).modules;
  }
  return known->second;
}

} // namespace cuenv
