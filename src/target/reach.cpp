#include "target/reach.hpp"

#include "target/shell_script.hpp"
#include "target/wrappers.hpp"
#include "util/error.hpp"

#include <algorithm>

namespace cuenv {
namespace {

constexpr size_t k_largest_shell_script = 1 << 20;
constexpr int k_most_shell_commands = 256;

// The text that a shell will run: that of its -c option, or of its script.
std::string script_of(Host& host, const Command& shell)
{
  const Strings& arguments = shell.arguments;
  bool is_inline = false;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& word = arguments[index];
    if (!word.starts_with('-') && !word.starts_with('+')) {
      return is_inline ? word
                       : host.read_file(path_join(shell.directory, word), k_largest_shell_script)
                             .value_or("");
    }
    if (!word.starts_with("--")) {
      is_inline = is_inline || has(word, "c");
      index += word.ends_with('o') ? 1 : 0; // as in -euo pipefail
    }
  }
  return {};
}

bool is_assignment(const std::string& word)
{
  return has(word, "=") && is_variable_name(before(word, "="));
}

// Follows a shell script for as long as it is known which Python, and which files, its words mean.
class ShellFollower {
public:
  ShellFollower(Host& host, const Python& judged, Strings& reached)
      : m_host(host), m_judged(judged), m_reached(reached)
  {
  }

  void follow(Command shell)
  {
    for (auto& [words, is_certain] : commands_in_script(script_of(m_host, shell))) {
      if (m_is_lost || m_commands_left-- <= 0 || changes_python(words, shell)) {
        m_is_lost = true;
        return;
      }
      words.erase(words.begin(), std::ranges::find_if_not(words, is_assignment));
      if (words.empty()) {
        continue;
      }
      if (is_one_of(words[0], {"cd", "pushd", "popd"})) {
        const bool is_plain = is_certain && words.size() == 2 && !has(words[1], "$");
        shell.directory = is_plain ? path_join(shell.directory, words[1]) : "";
        m_is_lost = !m_host.is_directory(shell.directory);
      } else if (is_certain) {
        follow_command(std::move(words), shell);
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
        append(m_reached, imports_of(m_host, invocation, python, command->environment,
                                     command->directory, Depth::installed)
                              .certain);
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
  Strings& m_reached;
  int m_commands_left = k_most_shell_commands;
  bool m_is_lost = false;
};

// With no code to read, as in `cuenv check` alone or a bare `python`, the question is about the
// environment, and so about its framework if it has just one.
bool names_no_code(const Target& target)
{
  const Invocation& call = target.invocation;
  return !target.command
         || (target.is(Command::Kind::python) && call.script.empty() && call.module.empty()
             && call.code.empty());
}

} // namespace

Strings reached_modules(Host& host, const Target& target, const Profile& profile, Depth depth)
{
  Strings reached = profile.frameworks;
  append(reached, target.imports.certain);
  if (target.frameworks.size() == 1 && names_no_code(target)) {
    reached.push_back(target.frameworks[0].name);
  }
  if (depth == Depth::project || !target.command || !target.python) {
    return reached;
  }
  const Command& command = *target.command;
  if (command.kind == Command::Kind::python) {
    append(reached, imports_of(host, target.invocation, *target.python, target.environment,
                               command.directory, depth)
                        .certain);
  } else if (is_shell(base_name(command.executable))) {
    ShellFollower(host, *target.python, reached).follow(command);
  }
  return reached;
}

} // namespace cuenv
